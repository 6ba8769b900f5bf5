//! Keeps a device that works by itself ahead of the host.
//!
//! Jobs go to the device's stream as early as they can. They stay in their lane, where running one then means waiting
//! for a mark. Any other job runs in the usual way, and nothing overtakes it.
//!
//! A call of the stream may compile a kernel or wait for the device. So a thread takes the stream out of the lane, and
//! uses it without the lock. Meanwhile others can enqueue, and can run the jobs that already have a mark.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ferrocl_device::{Error, Mark, Result, Stream};
use opencl_sys::CL_COMPLETE;

use super::job::Job;
use super::{Lane, Locked, State};
use crate::Event;

pub(super) struct Pipeline {
    /// Absent while a thread uses it.
    stream: Option<Box<dyn Stream>>,
    /// How many jobs at the front of the lane the stream has, and how many of those have a mark after them.
    ahead: usize,
    marked: usize,
    /// A job that the stream does not have is running, or one that it refused has yet to fail.
    is_stalled: bool,
    /// The first job that the stream may be holding back.
    unsent: Option<u64>,
}

pub(super) struct Ticket {
    /// The mark before the work if its time is wanted, or why the stream refused the work.
    before: Result<Option<Arc<dyn Mark>>>,
    /// The first mark after the work. It is there by the time that the job starts.
    after: Option<Result<Arc<dyn Mark>>>,
}

impl Ticket {
    /// Returns the start and end of timed work.
    pub fn wait(&self) -> Result<Option<(u64, u64)>> {
        let after = self.after.as_ref().expect("only a marked job starts").as_ref().map_err(Error::clone)?;
        let reached = after.wait();
        let before = self.before.as_ref().map_err(Error::clone)?;
        reached?;
        let Some(before) = before else { return Ok(None) };
        before.wait()?;
        Ok(Some((before.time(), after.time())))
    }
}

impl Lane {
    /// Adds a job, and gives it to the stream if that can take it.
    #[inline]
    pub(super) fn append<'a>(&'a self, mut state: Locked<'a>, mut job: Job) -> Locked<'a> {
        let (number, count) = (job.number, state.jobs.len());
        let is_next = |pipeline: &&mut Pipeline| pipeline.ahead == count && !pipeline.is_stalled;
        // A job is large, so the usual one goes to the stream before it is put in the ring.
        if let Some(pipeline) = state.pipeline.as_mut().filter(is_next)
            && let Some(stream) = pipeline.stream.take_if(|_| self.is_ready_for_stream(&job))
        {
            state = self.hand_over(state, stream, &mut job);
            let (pipeline, jobs) = state.parts();
            pipeline.put_back(jobs, job);
        } else {
            state.jobs.push_back(job);
        }
        self.feed(state, number)
    }

    fn hand_over<'a>(&'a self, state: Locked<'a>, mut stream: Box<dyn Stream>, job: &mut Job) -> Locked<'a> {
        drop(state);
        self.offer(&mut *stream, job);
        let mut state = self.state();
        state.parts().0.stream = Some(stream);
        state
    }

    /// Gives the stream the jobs up to number `last` that it can take, and makes it send those that were flushed.
    #[inline]
    pub(super) fn feed<'a>(&'a self, state: Locked<'a>, last: u64) -> Locked<'a> {
        if state.pipeline.is_some() { self.feed_stream(state, last) } else { state }
    }

    fn feed_stream<'a>(&'a self, mut state: Locked<'a>, last: u64) -> Locked<'a> {
        loop {
            let flushed = state.flushed;
            let (pipeline, jobs) = state.parts();
            let Some(mut stream) = pipeline.stream.take() else { return state };
            let next = jobs.get(pipeline.ahead).filter(|job| job.number <= last.max(flushed) && !pipeline.is_stalled);
            if next.is_some_and(|job| self.is_ready_for_stream(job))
                && let Some(mut job) = jobs.remove(pipeline.ahead)
            {
                state = self.hand_over(state, stream, &mut job);
                let (pipeline, jobs) = state.parts();
                pipeline.put_back(jobs, job);
            } else if pipeline.unsent.take_if(|first| *first <= flushed).is_some() {
                drop(state);
                // The next mark tells of whatever goes wrong.
                _ = guarded(|| {
                    stream.flush();
                    Ok(())
                });
                state = self.state();
                state.parts().0.stream = Some(stream);
            } else {
                pipeline.stream = Some(stream);
                return state;
            }
        }
    }

    /// Puts a mark after all that the stream has, if a job up to number `last` needs one.
    pub(super) fn mark_through<'a>(&'a self, mut state: Locked<'a>, last: u64) -> Locked<'a> {
        let (pipeline, jobs) = state.parts();
        let is_needed = pipeline.marked < pipeline.ahead && jobs[pipeline.marked].number <= last;
        let Some(mut stream) = pipeline.stream.take_if(|_| is_needed) else { return state };
        drop(state);
        let mark = guarded(|| stream.mark(false));
        let mut state = self.state();
        let (pipeline, jobs) = state.parts();
        pipeline.stream = Some(stream);
        pipeline.note_mark(jobs, &mark);
        state
    }

    fn mark_of<'a>(&self, event: &'a Event) -> Option<&'a dyn Mark> {
        event.mark.get().filter(|(domain, _)| *domain == self.domain && !event.has_ended()).map(|(_, mark)| &**mark)
    }

    fn is_ready_for_stream(&self, job: &Job) -> bool {
        let is_settled = |event: &Arc<Event>| self.mark_of(event).is_some() || event.status() == CL_COMPLETE;
        !job.is_for_host && job.failed_wait.is_none() && job.waits.iter().all(is_settled)
    }

    /// The job gets a ticket, or is left to the host.
    fn offer(&self, stream: &mut dyn Stream, job: &mut Job) {
        let suits = || Ok(job.inherited_failure(self).is_none() && job.work.suits_stream());
        if guarded(suits) != Ok(true) {
            job.is_for_host = true;
            return;
        }
        let is_timed = job.event.as_ref().is_some_and(|event| event.is_timed);
        let before = guarded(|| self.submit(stream, job, is_timed));
        // A mark of its own keeps the outcome of a job apart from that of later ones.
        let is_watched = job.event.is_some() || job.work.is_blocking;
        let after = is_watched.then(|| guarded(|| stream.mark(is_timed)));
        if let (Some(event), Ok(_), Some(Ok(mark))) = (&job.event, &before, &after) {
            event.mark.get_or_init(|| (self.domain, mark.clone()));
        }
        job.ticket = Some(Box::new(Ticket { before, after }));
    }

    /// Returns the mark before the work, if it `is_timed`.
    fn submit(&self, stream: &mut dyn Stream, job: &Job, is_timed: bool) -> Result<Option<Arc<dyn Mark>>> {
        for event in &job.waits {
            if let Some(mark) = self.mark_of(event) {
                stream.wait_for(mark)?;
            }
        }
        let before = is_timed.then(|| job.work.prepare().and_then(|()| stream.mark(true))).transpose()?;
        // SAFETY: the job keeps its work until a later mark has been reached.
        unsafe { job.work.submit(stream) }?;
        Ok(before)
    }
}

/// A panic must not keep the stream from its lane.
fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(Error::Fault(crate::Error::PANIC.cause.into())))
}

impl State {
    fn parts(&mut self) -> (&mut Pipeline, &mut VecDeque<Job>) {
        (self.pipeline.as_mut().expect("the lane has a stream"), &mut self.jobs)
    }
}

impl Pipeline {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream: Some(stream), ahead: 0, marked: 0, is_stalled: false, unsent: None }
    }

    #[inline]
    fn put_back(&mut self, jobs: &mut VecDeque<Job>, job: Job) {
        let Some(ticket) = &job.ticket else { return jobs.insert(self.ahead, job) };
        self.is_stalled = ticket.before.is_err();
        self.unsent.get_or_insert(job.number);
        let mark = ticket.after.clone();
        jobs.insert(self.ahead, job);
        self.ahead += 1;
        if let Some(mark) = mark {
            self.note_mark(jobs, &mark);
        }
    }

    fn note_mark(&mut self, jobs: &mut VecDeque<Job>, mark: &Result<Arc<dyn Mark>>) {
        for ticket in jobs.range_mut(self.marked..self.ahead).filter_map(|job| job.ticket.as_mut()) {
            ticket.after.get_or_insert_with(|| mark.clone());
        }
        (self.marked, self.unsent) = (self.ahead, None);
    }

    /// Whether the first job can do without the thread that has the stream.
    pub fn can_go_on(&self) -> bool {
        self.stream.is_some() || self.marked > 0
    }

    /// Whether the stream has the first job.
    pub fn is_ahead(&self) -> bool {
        self.ahead > 0
    }

    /// Whether the stream has the first job, and no mark after it.
    pub fn needs_mark(&self) -> bool {
        self.ahead > 0 && self.marked == 0
    }

    /// Whether the stream has all the lane's `jobs`, and nobody has asked when any of them ends.
    pub fn is_unwatched(&self, jobs: usize) -> bool {
        self.ahead == jobs && self.marked == 0
    }

    /// Notes that the first job has left the lane.
    pub fn start(&mut self) {
        if self.is_ahead() {
            self.ahead -= 1;
            self.marked -= 1;
        } else {
            self.is_stalled = true;
        }
    }

    /// Starts the jobs that have a mark, up to number `last`.
    pub fn take_batch(&mut self, jobs: &mut VecDeque<Job>, batch: &mut VecDeque<Job>, last: u64) {
        let count = jobs.partition_point(|job| job.number <= last).min(self.marked);
        batch.extend(jobs.drain(..count));
        self.ahead -= count;
        self.marked -= count;
    }

    /// Notes that jobs of a batch are back at the front of the lane.
    pub fn give_back(&mut self, count: usize) {
        self.ahead += count;
        self.marked += count;
    }

    /// Notes that the jobs which were running have ended.
    pub fn finish(&mut self) {
        self.is_stalled &= self.is_ahead();
    }
}
