//! Keeps a device that works by itself ahead of the host.
//!
//! Jobs go to the device's stream as early as they can. They stay in their lane, where running one then means waiting
//! for a mark. Any other job runs in the usual way, and nothing overtakes it.

use std::collections::VecDeque;
use std::sync::Arc;

use ferrocl_device::{Mark, Result, Stream};
use opencl_sys::CL_COMPLETE;

use super::job::Job;
use crate::Event;
use crate::memory::storage::Domain;

pub(super) struct Pipeline {
    stream: Box<dyn Stream>,
    domain: Domain,
    /// How many jobs at the front of the lane the stream has.
    ahead: usize,
    /// A job that the stream does not have is running.
    is_stalled: bool,
    /// Submissions are numbered from one.
    submitted: u64,
    /// The latest submission that has an event.
    watched: u64,
    /// The marks that may still be needed, each with the last submission before it.
    marks: VecDeque<(u64, Arc<dyn Mark>)>,
}

pub(super) struct Ticket {
    submission: u64,
    /// The mark before the work, if its time is wanted.
    before: Result<Option<Arc<dyn Mark>>>,
    /// A mark after the work, chosen when the job starts.
    after: Option<Result<Arc<dyn Mark>>>,
}

impl Ticket {
    /// Returns the start and end of timed work.
    pub fn wait(&self) -> Result<Option<(u64, u64)>> {
        let Some(after) = self.after.clone().transpose()? else { return Ok(None) };
        after.wait()?;
        let Some(before) = self.before.clone()? else { return Ok(None) };
        before.wait()?;
        Ok(Some((before.time(), after.time())))
    }
}

impl Pipeline {
    pub fn new(stream: Box<dyn Stream>, domain: Domain) -> Self {
        Self { stream, domain, ahead: 0, is_stalled: false, submitted: 0, watched: 0, marks: VecDeque::new() }
    }

    pub fn feed(&mut self, jobs: &mut VecDeque<Job>) {
        while let Some(job) = jobs.get_mut(self.ahead).filter(|job| self.can_take(job)) {
            self.submitted += 1;
            if job.event.is_some() {
                self.watched = self.submitted;
            }
            job.ticket = Some(Box::new(Ticket { submission: self.submitted, before: self.submit(job), after: None }));
            self.ahead += 1;
        }
    }

    fn mark_of<'a>(&self, event: &'a Event) -> Option<&'a dyn Mark> {
        event.mark.get().filter(|(domain, _)| *domain == self.domain && !event.has_ended()).map(|(_, mark)| &**mark)
    }

    fn can_take(&self, job: &Job) -> bool {
        let is_settled = |event: &Arc<Event>| self.mark_of(event).is_some() || event.status() == CL_COMPLETE;
        !self.is_stalled && !job.is_doomed && job.waits.iter().all(is_settled) && job.work.suits_stream()
    }

    fn submit(&mut self, job: &Job) -> Result<Option<Arc<dyn Mark>>> {
        for event in &job.waits {
            if let Some(mark) = self.mark_of(event) {
                self.stream.wait_for(mark)?;
            }
        }
        let is_timed = job.event.as_ref().is_some_and(|event| event.is_timed);
        let before = is_timed.then(|| job.work.prepare().and_then(|()| self.stream.mark(true))).transpose()?;
        // SAFETY: the job keeps its work until a later mark has been reached.
        unsafe { job.work.submit(&mut *self.stream) }?;
        if let Some(event) = &job.event {
            let after = self.mark(is_timed)?;
            event.mark.get_or_init(|| (self.domain, after));
        }
        Ok(before)
    }

    fn mark(&mut self, is_timed: bool) -> Result<Arc<dyn Mark>> {
        let mark = self.stream.mark(is_timed)?;
        self.marks.push_back((self.submitted, mark.clone()));
        Ok(mark)
    }

    /// Notes that the first job has left the lane.
    pub fn start(&mut self, job: &mut Job) {
        let Some(ticket) = &mut job.ticket else {
            self.is_stalled = true;
            return;
        };
        self.ahead -= 1;
        if ticket.after.is_some() {
            return;
        }
        while self.marks.front().is_some_and(|(last, _)| *last < ticket.submission) {
            self.marks.pop_front();
        }
        let known = self.marks.front().map(|(_, mark)| mark.clone());
        ticket.after = Some(known.map_or_else(|| self.mark(false), Ok));
    }

    /// Whether the stream has the first job.
    pub fn is_ahead(&self) -> bool {
        self.ahead > 0
    }

    /// Whether the stream has all the lane's `jobs`, and none of them has an event.
    pub fn is_unwatched(&self, jobs: usize) -> bool {
        self.ahead == jobs && self.watched + jobs as u64 <= self.submitted
    }

    /// Starts the jobs that the stream has, up to number `last`.
    pub fn take_batch(&mut self, jobs: &mut VecDeque<Job>, batch: &mut VecDeque<Job>, last: u64) {
        let count = jobs.partition_point(|job| job.number <= last).min(self.ahead);
        batch.extend(jobs.drain(..count));
        batch.iter_mut().for_each(|job| self.start(job));
    }

    /// Notes that jobs of a batch are back at the front of the lane.
    pub fn give_back(&mut self, count: usize) {
        self.ahead += count;
    }

    pub fn finish(&mut self) {
        self.is_stalled = false;
    }
}
