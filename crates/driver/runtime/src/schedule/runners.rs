//! The threads that run jobs for which no caller is waiting.
//!
//! A job may spin until one in another queue has run, so a listed scheduler never waits for a busy runner: another
//! starts.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ferrocl_os::process::{self, IDLE_LIFETIME, PerProcess, lock};

use super::QueueScheduler;

/// How long a scheduler that was not flushed is left to the thread that filled it.
pub(super) const GRACE: Duration = Duration::from_micros(250);
/// How long jobs that only need clearing away may wait. Each visit of a runner holds up a thread that enqueues.
const CLEANUP_DELAY: Duration = Duration::from_millis(10);
const MOST_RUNNERS: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Priority {
    Later,
    Soon,
    Now,
}

#[derive(Default)]
struct Runners {
    run_queue: Mutex<RunQueue>,
    call: Condvar,
}

#[derive(Default)]
struct RunQueue {
    /// Schedulers and when they are due, the earliest first.
    schedulers: VecDeque<(Instant, Arc<QueueScheduler>)>,
    threads: u32,
    idle: u32,
}

static RUNNERS: PerProcess<Runners> = PerProcess::new();

/// Whether a scheduler is in the run queue.
#[derive(Default)]
pub(super) struct Listing(Option<Priority>);

impl Listing {
    pub fn raise(&mut self, scheduler: &Arc<QueueScheduler>, priority: Priority) {
        if self.0 < Some(priority) {
            let is_listed = self.0.replace(priority).is_some();
            RUNNERS.get_or_init(Runners::default).post(scheduler, priority, is_listed);
        }
    }

    /// A runner has come. Returns how urgently it was called.
    pub fn take(&mut self) -> Option<Priority> {
        self.0.take()
    }

    /// Takes the scheduler out of the run queue, which would otherwise keep it for a moment.
    pub fn withdraw(&mut self, scheduler: &Arc<QueueScheduler>) {
        if let (Some(_), Some(runners)) = (self.0.take(), RUNNERS.get()) {
            lock(&runners.run_queue).schedulers.retain(|(_, listed)| !Arc::ptr_eq(listed, scheduler));
        }
    }
}

impl Runners {
    fn post(&'static self, scheduler: &Arc<QueueScheduler>, priority: Priority, is_listed: bool) {
        let mut run_queue = lock(&self.run_queue);
        if is_listed {
            // If it is gone, a runner is on its way.
            let Some(place) = run_queue.schedulers.iter().position(|(_, listed)| Arc::ptr_eq(listed, scheduler)) else {
                return;
            };
            run_queue.schedulers.remove(place);
        }
        let delay = match priority {
            Priority::Later => CLEANUP_DELAY,
            Priority::Soon => GRACE,
            Priority::Now => Duration::ZERO,
        };
        let due = Instant::now() + delay;
        let place = run_queue.schedulers.partition_point(|(other, _)| *other <= due);
        run_queue.schedulers.insert(place, (due, scheduler.clone()));
        if (place == 0 || run_queue.idle == 0) && self.ensure_idle_runner(&mut run_queue) {
            drop(run_queue);
            self.call.notify_one();
        }
    }

    /// Returns whether there was one already, which may be asleep.
    fn ensure_idle_runner(&'static self, run_queue: &mut RunQueue) -> bool {
        let had_one = run_queue.idle > 0;
        if !had_one && run_queue.threads < MOST_RUNNERS && process::spawn("ferrocl-queue", || self.work()).is_ok() {
            run_queue.threads += 1;
            run_queue.idle += 1;
        }
        had_one
    }

    fn work(&'static self) {
        let mut run_queue = lock(&self.run_queue);
        loop {
            let delay = run_queue.schedulers.front().map(|(due, _)| due.saturating_duration_since(Instant::now()));
            if delay == Some(Duration::ZERO)
                && let Some((_, scheduler)) = run_queue.schedulers.pop_front()
            {
                run_queue.idle -= 1;
                if !run_queue.schedulers.is_empty() && self.ensure_idle_runner(&mut run_queue) {
                    self.call.notify_one();
                }
                drop(run_queue);
                scheduler.serve();
                drop(scheduler);
                run_queue = lock(&self.run_queue);
                run_queue.idle += 1;
            } else {
                let woken = self.call.wait_timeout(run_queue, delay.unwrap_or(IDLE_LIFETIME));
                let timeout;
                (run_queue, timeout) = woken.unwrap_or_else(PoisonError::into_inner);
                if delay.is_none() && timeout.timed_out() && run_queue.schedulers.is_empty() {
                    run_queue.threads -= 1;
                    run_queue.idle -= 1;
                    return;
                }
            }
        }
    }
}
