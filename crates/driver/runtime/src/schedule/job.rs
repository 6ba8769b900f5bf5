//! One enqueued command, with what it waits for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use opencl_sys::{CL_COMMAND_SVM_FREE, CL_COMPLETE, CL_RUNNING};

use super::QueueScheduler;
use super::failure::{Caller, Failure, Loss};
use super::pipeline::Submission;
use crate::event::PREREQUISITE_FAILED;
use crate::{Error, Event, Work};

pub(super) struct Job {
    pub number: u64,
    caller: Caller,
    pub work: Work,
    /// The program's wait list, then events that only give order. Those that have ended are dropped from the back.
    pub waits: Vec<Arc<Event>>,
    listed_waits: usize,
    /// The failure of an event of the wait list. The work must not run then.
    pub failed_wait: Option<Arc<Failure>>,
    /// Whether it depends on all earlier jobs, and whether all later ones depend on it.
    pub joins: bool,
    pub is_barrier: bool,
    pub event: Option<Arc<Event>>,
    /// Present once a stream has been given the work.
    pub submission: Option<Box<Submission>>,
    /// A stream has turned it down.
    pub is_for_host: bool,
}

impl Job {
    /// A job of an in-order queue.
    #[inline]
    pub fn new(number: u64, work: Work, waits: Vec<Arc<Event>>, event: Option<Arc<Event>>) -> Self {
        if let Some(event) = &event {
            event.number.store(number, Ordering::Relaxed);
        }
        Self {
            number,
            caller: Caller::now(),
            work,
            listed_waits: waits.len(),
            waits,
            failed_wait: None,
            joins: true,
            is_barrier: true,
            event,
            submission: None,
            is_for_host: false,
        }
    }

    /// An event that the job still waits for.
    pub fn blocker(&mut self) -> Option<&Arc<Event>> {
        while let Some(ended) = self.waits.pop_if(|event| event.has_ended()) {
            if ended.status() < CL_COMPLETE && self.waits.len() < self.listed_waits && self.failed_wait.is_none() {
                self.failed_wait = ended.failure();
            }
        }
        self.waits.last()
    }

    /// The failure that the job takes over from earlier ones of its queue.
    #[inline]
    pub fn inherited_failure(&self, scheduler: &QueueScheduler) -> Option<Arc<Failure>> {
        scheduler.losses.inherited_by(self.number, self.caller, self.joins)
    }

    /// Does the work or sees it done, and ends the event.
    pub fn run(&mut self, scheduler: &QueueScheduler) {
        let mut failure = self.inherited_failure(scheduler);
        // Nobody could free that memory later.
        let outlasts_failure = self.work.command_type == CL_COMMAND_SVM_FREE;
        let is_due = self.failed_wait.is_none() && (failure.is_none() || outlasts_failure);
        if let (None, Some(failed)) = (&failure, &self.failed_wait) {
            failure = Some(failed.passed_to(self.caller));
        }
        let (is_inherited, mut measured) = (failure.is_some(), None);
        if is_due || self.submission.is_some() {
            match catch_unwind(AssertUnwindSafe(|| self.perform(scheduler))) {
                Ok(Ok(times)) => measured = times,
                _ if failure.is_some() => {}
                Ok(Err(error)) => failure = Some(Failure::new(scheduler.context.report(error))),
                Err(_) => failure = Some(Failure::new(Error::PANIC)),
            }
        }
        // Whoever sees the event end may count on its memory objects being free of the command.
        self.work.release_objects();
        if let Some(failure) = failure {
            return self.fail(scheduler, failure, is_inherited);
        }
        self.count_as_ended(scheduler);
        if let Some(event) = &self.event {
            event.advance(CL_COMPLETE, measured);
        }
    }

    /// Returns the start and end of timed work, if the device took them.
    fn perform(&self, scheduler: &QueueScheduler) -> ferrocl_device::Result<Option<(u64, u64)>> {
        if let Some(event) = &self.event {
            if event.is_timed && self.submission.is_none() {
                self.work.prepare()?;
            }
            event.advance(CL_RUNNING, None);
        }
        match &self.submission {
            Some(submission) => submission.wait(),
            None => {
                let precedence = &scheduler.device.precedence;
                let _turn = if self.work.may_launch() { precedence.take_turn(scheduler.priority) } else { None };
                self.work.run(&scheduler.device).map(|()| None)
            }
        }
    }

    #[cold]
    fn fail(&self, scheduler: &QueueScheduler, failure: Arc<Failure>, is_inherited: bool) {
        let error = if self.failed_wait.is_some() { PREREQUISITE_FAILED } else { failure.error };
        // PyOpenCL repeats a call that ran out of resources, and the second read would succeed with stale data.
        let result = if is_inherited { PREREQUISITE_FAILED } else { error };
        scheduler.losses.add(Loss {
            number: self.number,
            thread: self.caller.thread,
            spreads: self.is_barrier,
            is_intended: self.failed_wait.is_some() && failure.is_cancellation(),
            result: self.work.is_blocking.then_some(result),
            failure: failure.clone(),
        });
        self.count_as_ended(scheduler);
        if let Some(event) = &self.event {
            event.fail(error.code, failure, self.caller.thread);
        }
    }

    /// This comes before the event ends, so a program that has seen that and then forks leaves no job in flight.
    #[inline]
    fn count_as_ended(&self, scheduler: &QueueScheduler) {
        if scheduler.is_unordered.load(Ordering::Relaxed) {
            scheduler.signals.ended.fetch_add(1, Ordering::Release);
        } else {
            scheduler.signals.ended.store(self.number, Ordering::Release);
        }
    }
}
