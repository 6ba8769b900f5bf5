//! A thread that exists only while there is work for it.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use ferrocl_os::process::{self, IDLE_LIFETIME, lock};

#[derive(Default)]
pub struct Background {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    is_called: bool,
    has_thread: bool,
    is_closed: bool,
}

impl Background {
    /// Makes `work`, which is the same on every call, run once more. If no thread can be started, the caller runs it.
    pub fn call(self: &Arc<Self>, name: &str, work: impl Fn() + Clone + Send + 'static) {
        let mut state = lock(&self.state);
        state.is_called = true;
        let had_thread = std::mem::replace(&mut state.has_thread, true);
        drop(state);
        if had_thread {
            return self.changed.notify_one();
        }
        let (this, own_work) = (self.clone(), work.clone());
        if process::spawn(name, move || this.serve(own_work, true)).is_err() {
            self.serve(work, false);
        }
    }

    fn serve(&self, work: impl Fn(), lingers: bool) {
        let is_idle = |state: &mut State| lingers && !state.is_called && !state.is_closed;
        loop {
            let woken = self.changed.wait_timeout_while(lock(&self.state), IDLE_LIFETIME, is_idle);
            let (mut state, _) = woken.unwrap_or_else(PoisonError::into_inner);
            if !std::mem::take(&mut state.is_called) {
                state.has_thread = false;
                return;
            }
            drop(state);
            work();
        }
    }

    /// The thread no longer waits for more work.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.changed.notify_one();
    }
}
