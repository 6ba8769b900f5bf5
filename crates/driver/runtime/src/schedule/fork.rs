//! What becomes of a scheduler in a child process.
//!
//! The child has none of the threads that were running the scheduler's jobs, and cannot tell how far those had come. So
//! it starts with an empty scheduler, and jobs that had not ended count as a failure there.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use opencl_sys::CL_OUT_OF_RESOURCES;

use super::failure::{Caller, Failure, Loss};
use super::{Locked, QueueScheduler, State, Unordered};
use crate::Error;

pub(crate) const LOST_IN_FORK: Error =
    Error::new(CL_OUT_OF_RESOURCES, "a command had not ended when the process forked");

impl QueueScheduler {
    #[inline]
    pub(super) fn state(&self) -> Locked<'_> {
        self.state.lock_or_repair(|state, _| self.start_anew(state))
    }

    /// The new state has no stream, since no device that has streams survives a fork.
    #[cold]
    fn start_anew(&self, state: &mut State) {
        let enqueued = self.enqueued.0.load(Ordering::Relaxed);
        let had_jobs = self.signals.ended.swap(enqueued, Ordering::Relaxed) < enqueued;
        let lost_in_fork = had_jobs.then(|| Failure::new(LOST_IN_FORK));
        if let Some(failure) = lost_in_fork.clone() {
            let thread = Caller::now().thread;
            self.losses.add(Loss {
                number: enqueued,
                thread,
                failure,
                spreads: true,
                is_intended: false,
                result: None,
            });
        }
        self.signals.forget_sleepers();
        let unordered = self.is_unordered.load(Ordering::Relaxed).then(|| Unordered::new(self.device.compute_units()));
        let fresh = State { enqueued, finished: enqueued, unordered, lost_in_fork, ..State::default() };
        mem::forget(mem::replace(state, fresh));
    }

    /// The failure of an event that this process has inherited before its end.
    pub fn failure_of_inherited_event(&self) -> Arc<Failure> {
        self.state().lost_in_fork.clone().unwrap_or_else(|| Failure::new(LOST_IN_FORK))
    }
}
