//! Keeps a device that works by itself ahead of the host.
//!
//! Jobs go to the device's stream as early as they can. They stay in their scheduler, where running one then means
//! waiting for a fence. Any other job runs in the usual way, and nothing overtakes it.
//!
//! A call of the stream may compile a kernel or wait for the device. So a thread takes the stream out of the scheduler,
//! and uses it without the lock. Meanwhile others can enqueue, and can run the jobs that already have a fence.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Wake, Waker};

use ferrocl_device::{Completion, Error, Fence, Result, Stream};
use opencl_sys::CL_COMPLETE;

use super::job::Job;
use super::{Locked, QueueScheduler, State};
use crate::Event;

pub(super) struct Pipeline {
    /// Absent while a thread uses it.
    stream: Option<Box<dyn Stream>>,
    /// How many jobs at the front of the scheduler the stream has, and how many of those have a fence after them.
    ahead: usize,
    fenced: usize,
    /// A job that the stream does not have is running, or one that it refused has yet to fail.
    is_stalled: bool,
    /// The first job that the stream may be holding back.
    unsent: Option<u64>,
}

pub(super) struct Submission {
    /// The fence before the work if its time is wanted, or why the stream refused the work.
    before: Result<Option<Arc<dyn Fence>>>,
    /// The first fence after the work. It is there by the time that the job starts.
    after: Option<Result<Arc<dyn Fence>>>,
}

impl Submission {
    /// Returns the start and end of timed work.
    pub fn wait(&self) -> Result<Option<(u64, u64)>> {
        let after = self.after.as_ref().expect("only a fenced job starts").as_ref().map_err(Error::clone)?;
        let reached = after.wait();
        let before = self.before.as_ref().map_err(Error::clone)?;
        reached?;
        let Some(before) = before else { return Ok(None) };
        before.wait()?;
        Ok(Some((before.time(), after.time())))
    }
}

impl QueueScheduler {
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
                // The next fence tells of whatever goes wrong.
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

    /// Puts a fence after all that the stream has, if a job up to number `last` needs one.
    pub(super) fn fence_through<'a>(&'a self, mut state: Locked<'a>, last: u64) -> Locked<'a> {
        let (pipeline, jobs) = state.parts();
        let is_needed = pipeline.fenced < pipeline.ahead && jobs[pipeline.fenced].number <= last;
        let Some(mut stream) = pipeline.stream.take_if(|_| is_needed) else { return state };
        drop(state);
        let fence = guarded(|| stream.fence(false));
        let mut state = self.state();
        let (pipeline, jobs) = state.parts();
        pipeline.stream = Some(stream);
        pipeline.note_fence(jobs, &fence);
        state
    }

    /// Asks after the first job's fence, which wakes the scheduler if the answer is [`Completion::Pending`].
    pub(super) fn poll_first(self: &Arc<Self>, state: &State) -> Completion {
        let submission = state.jobs.front().and_then(|job| job.submission.as_ref());
        let Some(Ok(fence)) = submission.and_then(|submission| submission.after.as_ref()) else {
            return Completion::Unknown;
        };
        let waker = Waker::from(self.clone());
        guarded(|| Ok(fence.poll(&waker))).unwrap_or(Completion::Unknown)
    }

    fn fence_of<'a>(&self, event: &'a Event) -> Option<&'a dyn Fence> {
        event
            .fence
            .get()
            .filter(|(device, _)| *device == self.device.root_id() && !event.has_ended())
            .map(|(_, fence)| &**fence)
    }

    fn is_ready_for_stream(&self, job: &Job) -> bool {
        let is_settled = |event: &Arc<Event>| self.fence_of(event).is_some() || event.status() == CL_COMPLETE;
        !job.is_for_host && job.failed_wait.is_none() && job.waits.iter().all(is_settled)
    }

    /// The job gets a submission, or is left to the host.
    fn offer(&self, stream: &mut dyn Stream, job: &mut Job) {
        let suits = || Ok(job.inherited_failure(self).is_none() && job.work.suits_stream(stream));
        if guarded(suits) != Ok(true) {
            job.is_for_host = true;
            return;
        }
        let is_timed = job.event.as_ref().is_some_and(|event| event.is_timed);
        let before = guarded(|| self.submit(stream, job, is_timed));
        // A fence of its own keeps the outcome of a job apart from that of later ones.
        let is_watched = job.event.is_some() || job.work.is_blocking;
        let after = if is_watched { Some(guarded(|| stream.fence(is_timed))) } else { None };
        if let (Some(event), Ok(_), Some(Ok(fence))) = (&job.event, &before, &after) {
            event.fence.get_or_init(|| (self.device.root_id(), fence.clone()));
        }
        job.submission = Some(Box::new(Submission { before, after }));
    }

    /// Returns the fence before the work, if it `is_timed`.
    fn submit(&self, stream: &mut dyn Stream, job: &Job, is_timed: bool) -> Result<Option<Arc<dyn Fence>>> {
        for event in &job.waits {
            if let Some(fence) = self.fence_of(event) {
                stream.wait_for(fence)?;
            }
        }
        let mut before = None;
        if is_timed {
            job.work.prepare()?;
            before = Some(stream.start_timing()?);
        }
        // SAFETY: the job keeps its work until a later fence has been reached.
        unsafe { job.work.submit(stream) }?;
        Ok(before)
    }
}

impl Wake for QueueScheduler {
    fn wake(self: Arc<Self>) {
        self.resume();
    }
}

/// A panic must not keep the stream from its scheduler.
fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(Error::Fault(crate::Error::PANIC.cause.into())))
}

impl State {
    /// The last job that has a fence, if the stream has all jobs and no thread sleeps for a later one. In an
    /// out-of-order queue it may have a lower number than the first, and so is no goal.
    pub(super) fn last_watched(&self) -> Option<u64> {
        let is_plain = self.wake_at.is_none() && self.unordered.is_none();
        let pipeline = self.pipeline.as_ref().filter(|it| is_plain && it.ahead == self.jobs.len())?;
        Some(self.jobs[pipeline.fenced.checked_sub(1)?].number)
    }

    fn parts(&mut self) -> (&mut Pipeline, &mut VecDeque<Job>) {
        (self.pipeline.as_mut().expect("the scheduler has a stream"), &mut self.jobs)
    }
}

impl Pipeline {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream: Some(stream), ahead: 0, fenced: 0, is_stalled: false, unsent: None }
    }

    #[inline]
    fn put_back(&mut self, jobs: &mut VecDeque<Job>, job: Job) {
        let Some(submission) = &job.submission else { return jobs.insert(self.ahead, job) };
        self.is_stalled = submission.before.is_err();
        self.unsent.get_or_insert(job.number);
        let fence = submission.after.clone();
        jobs.insert(self.ahead, job);
        self.ahead += 1;
        if let Some(fence) = fence {
            self.note_fence(jobs, &fence);
        }
    }

    fn note_fence(&mut self, jobs: &mut VecDeque<Job>, fence: &Result<Arc<dyn Fence>>) {
        for submission in jobs.range_mut(self.fenced..self.ahead).filter_map(|job| job.submission.as_mut()) {
            submission.after.get_or_insert_with(|| fence.clone());
        }
        (self.fenced, self.unsent) = (self.ahead, None);
    }

    /// Whether the first job can do without the thread that has the stream.
    pub fn can_go_on(&self) -> bool {
        self.stream.is_some() || self.fenced > 0
    }

    /// Whether the stream has the first job.
    pub fn is_ahead(&self) -> bool {
        self.ahead > 0
    }

    /// Whether the stream has the first job, and no fence after it.
    pub fn needs_fence(&self) -> bool {
        self.ahead > 0 && self.fenced == 0
    }

    /// Whether the stream has all the scheduler's `jobs`, and nobody has asked when any of them ends.
    pub fn is_unwatched(&self, jobs: usize) -> bool {
        self.ahead == jobs && self.fenced == 0
    }

    /// Notes that the first job has left the scheduler.
    pub fn start(&mut self) {
        if self.is_ahead() {
            self.ahead -= 1;
            self.fenced -= 1;
        } else {
            self.is_stalled = true;
        }
    }

    /// Starts the jobs that have a fence, up to number `last`.
    pub fn take_batch(&mut self, jobs: &mut VecDeque<Job>, batch: &mut VecDeque<Job>, last: u64) {
        let count = jobs.partition_point(|job| job.number <= last).min(self.fenced);
        batch.extend(jobs.drain(..count));
        self.ahead -= count;
        self.fenced -= count;
    }

    /// Notes that jobs of a batch are back at the front of the scheduler.
    pub fn give_back(&mut self, count: usize) {
        self.ahead += count;
        self.fenced += count;
    }

    /// Notes that the jobs which were running have ended.
    pub fn finish(&mut self) {
        self.is_stalled &= self.is_ahead();
    }
}
