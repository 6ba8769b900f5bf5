//! One enqueued command, with what it waits for.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use opencl_sys::{CL_COMPLETE, CL_RUNNING};

use super::Lane;
use super::pipeline::Ticket;
use crate::event::PREREQUISITE_FAILED;
use crate::{Error, Event, Result, Work};

pub(super) struct Job {
    pub number: u64,
    pub work: Work,
    /// The program's wait list, then events that only give order. Those that have ended are dropped from the back.
    pub waits: Vec<Arc<Event>>,
    listed_waits: usize,
    /// An event of the wait list has failed, so the work must not run.
    pub is_doomed: bool,
    pub event: Option<Arc<Event>>,
    /// Present once a stream has been given the work.
    pub ticket: Option<Box<Ticket>>,
}

impl Job {
    #[inline]
    pub fn new(number: u64, work: Work, waits: Vec<Arc<Event>>, event: Option<Arc<Event>>) -> Self {
        if let Some(event) = &event {
            event.number.store(number, Ordering::Relaxed);
        }
        Self { number, work, listed_waits: waits.len(), waits, is_doomed: false, event, ticket: None }
    }

    /// An event that the job still waits for.
    pub fn blocker(&mut self) -> Option<&Arc<Event>> {
        while let Some(ended) = self.waits.pop_if(|event| event.has_ended()) {
            self.is_doomed |= ended.status() < CL_COMPLETE && self.waits.len() < self.listed_waits;
        }
        self.waits.last()
    }

    /// Does the work or sees it done, and ends the event. Fails only if the work itself does.
    pub fn run(&mut self, lane: &Lane) -> Result<()> {
        let mut outcome = Ok(None);
        if !self.is_doomed || self.ticket.is_some() {
            let attempt = catch_unwind(AssertUnwindSafe(|| {
                if let Some(event) = &self.event {
                    if event.is_timed && self.ticket.is_none() {
                        self.work.prepare()?;
                    }
                    event.advance(CL_RUNNING, None);
                }
                match &self.ticket {
                    Some(ticket) => ticket.wait(),
                    None => self.work.run(&lane.device).map(|()| None),
                }
            }));
            outcome = attempt.map_or(Err(Error::PANIC), |done| done.map_err(|error| lane.context.report(error)));
        }
        // Whoever sees the event end may count on its memory objects being free of the command.
        self.work.let_go();
        if let Some(event) = &self.event {
            match outcome {
                Ok(_) if self.is_doomed => event.advance(PREREQUISITE_FAILED.code, None),
                Ok(measured) => event.advance(CL_COMPLETE, measured),
                Err(error) => event.advance(error.code, None),
            }
        }
        outcome.map(drop)
    }
}
