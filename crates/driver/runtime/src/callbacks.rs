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
        self.0.get_mut().drain(..).rev().for_each(|destructor| destructor());
    }
}

/// How long after a callback was posted a blocking call still waits for it.
const PATIENCE: Duration = Duration::from_millis(10);

/// Event callbacks have a thread of their own, so that they can take any lock and hold up no command.
#[derive(Default)]
struct Courier {
    post: Mutex<Post>,
    arrived: Condvar,
    delivered: Condvar,
}

#[derive(Default)]
struct Post {
    waiting: VecDeque<Callback>,
    posted: u64,
    delivered: u64,
    latest: Option<Instant>,
    has_thread: bool,
}

static COURIER: PerProcess<Courier> = PerProcess::new();

thread_local!(static IS_COURIER: Cell<bool> = const { Cell::new(false) });

pub(crate) fn post(callback: Callback) {
    let courier = COURIER.get_or_init(Courier::default);
    let mut post = lock(&courier.post);
    post.waiting.push_back(callback);
    post.posted += 1;
    post.latest = Some(Instant::now());
    post.has_thread = post.has_thread || process::spawn("ferrocl-notify", || courier.deliver()).is_ok();
    drop(post);
    courier.arrived.notify_one();
}

/// Gives the callbacks posted so far a moment to return. Many programs expect that they have when a blocking call
/// does, but the wait must end, since a callback may need a lock that the caller holds.
pub(crate) fn settle() {
    let Some(courier) = COURIER.get().filter(|_| !IS_COURIER.get()) else { return };
    let post = lock(&courier.post);
    let posted = post.posted;
    if post.delivered < posted
        && let Some(patience) = post.latest.and_then(|latest| PATIENCE.checked_sub(latest.elapsed()))
    {
        drop(courier.delivered.wait_timeout_while(post, patience, |post| post.delivered < posted));
    }
}

impl Courier {
    fn deliver(&self) {
        IS_COURIER.set(true);
        let mut post = lock(&self.post);
        loop {
            let Some(callback) = post.waiting.pop_front() else {
                let woken = self.arrived.wait_timeout_while(post, IDLE_LIFETIME, |post| post.waiting.is_empty());
                post = woken.unwrap_or_else(PoisonError::into_inner).0;
                if post.waiting.is_empty() {
                    post.has_thread = false;
                    return;
                }
                continue;
            };
            drop(post);
            callback();
            post = lock(&self.post);
            post.delivered += 1;
            self.delivered.notify_all();
        }
    }
}
