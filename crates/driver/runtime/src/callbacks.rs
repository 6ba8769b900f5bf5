//! Calling the program back. No lock of the driver is held meanwhile.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ferrocl_os::mutex;
use ferrocl_os::process::{self, IDLE_LIFETIME, PerProcess, lock};

pub(crate) type Callback = Box<dyn FnOnce() + Send>;

/// What to call when an object ends, the latest first.
#[derive(Default)]
pub struct Destructors(mutex::Mutex<Vec<Callback>>);

impl Destructors {
    pub fn add(&self, destructor: impl FnOnce() + Send + 'static) {
        mutex::lock(&self.0).push(Box::new(destructor));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        for destructor in self.0.get_mut().drain(..).rev() {
            destructor();
        }
    }
}

/// How long after a callback was posted a blocking call still waits for it.
const SETTLE_TIMEOUT: Duration = Duration::from_millis(10);

/// Event callbacks have a thread of their own, so that they can take any lock and hold up no command.
#[derive(Default)]
struct CallbackThread {
    pending: Mutex<Pending>,
    arrived: Condvar,
    delivered: Condvar,
}

#[derive(Default)]
struct Pending {
    waiting: VecDeque<Callback>,
    posted: u64,
    delivered: u64,
    latest: Option<Instant>,
    has_thread: bool,
}

static CALLBACK_THREAD: PerProcess<CallbackThread> = PerProcess::new();

thread_local!(static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) });

pub(crate) fn post(callback: Callback) {
    let callback_thread = CALLBACK_THREAD.get_or_init(CallbackThread::default);
    let mut pending = lock(&callback_thread.pending);
    pending.waiting.push_back(callback);
    pending.posted += 1;
    pending.latest = Some(Instant::now());
    pending.has_thread = pending.has_thread || process::spawn("ferrocl-notify", || callback_thread.deliver()).is_ok();
    drop(pending);
    callback_thread.arrived.notify_one();
}

/// Gives the callbacks posted so far a moment to return. Many programs expect that they have when a blocking call
/// does, but the wait must end, since a callback may need a lock that the caller holds.
pub(crate) fn settle() {
    let Some(callback_thread) = CALLBACK_THREAD.get().filter(|_| !IS_CALLBACK_THREAD.get()) else { return };
    let pending = lock(&callback_thread.pending);
    let posted = pending.posted;
    if pending.delivered < posted
        && let Some(timeout) = pending.latest.and_then(|latest| SETTLE_TIMEOUT.checked_sub(latest.elapsed()))
    {
        drop(callback_thread.delivered.wait_timeout_while(pending, timeout, |pending| pending.delivered < posted));
    }
}

impl CallbackThread {
    fn deliver(&self) {
        IS_CALLBACK_THREAD.set(true);
        let mut pending = lock(&self.pending);
        loop {
            let Some(callback) = pending.waiting.pop_front() else {
                let woken =
                    self.arrived.wait_timeout_while(pending, IDLE_LIFETIME, |pending| pending.waiting.is_empty());
                pending = woken.unwrap_or_else(PoisonError::into_inner).0;
                if pending.waiting.is_empty() {
                    pending.has_thread = false;
                    return;
                }
                continue;
            };
            drop(pending);
            callback();
            pending = lock(&self.pending);
            pending.delivered += 1;
            self.delivered.notify_all();
        }
    }
}
