//! A GPU's driver frees the state of its compiler when the process exits, so no other thread may be using it then.
//!
//! Exit handlers run in the reverse of the order in which they were registered, and that compiler registers its own
//! as it is used. So ours is registered after each use. That leaves the first use, during which only a destructor of
//! the exiting thread comes earlier than the compiler's handlers.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::process::{PerProcess, lock, thread_id};

/// Once the exit has begun, other threads wait this long for the process to end. If it has not, an exit handler of the
/// program is waiting for their kernel.
const EXIT_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Gate {
    state: Mutex<State>,
    left: Condvar,
}

#[derive(Default)]
struct State {
    holds: usize,
    /// The thread that exits, and since when.
    exit: Option<(libc::pid_t, Instant)>,
    last_step: Option<fn()>,
}

fn gate() -> &'static Gate {
    static GATE: PerProcess<Gate> = PerProcess::new();
    GATE.get_or_init(Gate::default)
}

/// Waits for the work that is under way.
extern "C" fn close() {
    let mut state = lock(&gate().state);
    state.exit.get_or_insert((thread_id(), Instant::now()));
    state = gate().left.wait_while(state, |state| state.holds > 0).unwrap_or_else(PoisonError::into_inner);
    let last_step = state.last_step.take();
    drop(state);
    if let Some(last_step) = last_step {
        last_step();
    }
}

/// Has the exiting thread call `last_step`, once all holds have ended.
pub fn end_with(last_step: fn()) {
    lock(&gate().state).last_step = Some(last_step);
}

/// Follows each use of a library that may have registered exit handlers.
pub fn close_at_exit() {
    // SAFETY: the driver is never unloaded.
    unsafe { libc::atexit(close) };
}

struct Watch;

impl Drop for Watch {
    fn drop(&mut self) {
        // Any other thread may only be ending. If it is exiting, the handler that it registers now runs first.
        if thread_id() as u32 == std::process::id() { close() } else { close_at_exit() }
    }
}

/// Prepares for an exit on the calling thread.
pub fn watch() {
    thread_local!(static WATCH: Watch = const { Watch });
    _ = WATCH.try_with(|_| ());
}

/// Holds up the exit while it lives.
pub struct Hold(());

impl Hold {
    /// For code that a launch needs.
    pub fn awaited() -> Self {
        let mut state = lock(&gate().state);
        if let Some((exiting, since)) = state.exit
            && exiting != thread_id()
        {
            drop(state);
            thread::sleep(EXIT_TIME.saturating_sub(since.elapsed()));
            state = lock(&gate().state);
        }
        state.holds += 1;
        Self(())
    }

    /// None once the exit has begun.
    pub fn optional() -> Option<Self> {
        let mut state = lock(&gate().state);
        if state.exit.is_some() {
            return None;
        }
        state.holds += 1;
        Some(Self(()))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = lock(&gate().state);
        state.holds -= 1;
        if state.exit.is_some() {
            gate().left.notify_all();
        }
    }
}
