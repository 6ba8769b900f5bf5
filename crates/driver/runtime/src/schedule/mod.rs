//! When commands run, and on which thread.
//!
//! Each queue has a [`QueueScheduler`], which holds its commands as numbered jobs. Enqueueing only adds a job and puts
//! the scheduler in the run queue of the [`runners`], who leave it alone for a moment. If the program makes a blocking
//! call meanwhile, its own thread runs the jobs that it waits for, and no thread is woken.
//!
//! # Example
//!
//! An in-order queue on the CPU:
//!
//! | The program calls | What happens |
//! | --- | --- |
//! | `clEnqueueWriteBuffer`, 1 KiB | Job 1 is a small transfer on an idle queue, so the caller does it at once |
//! | `clEnqueueNDRangeKernel` | Job 2 is added. The scheduler is listed as [`Priority::Soon`], due after [`GRACE`] |
//! | `clEnqueueReadBuffer`, blocking | Job 3 is added, and the caller runs 2 and 3 as one [`batch`]. The runner finds nothing left |
//!
//! Had the program called `clFlush` after the launch, the scheduler would be due [`Priority::Now`], and a runner would
//! take job 2. Had job 2 waited for an event that had not ended, the runner would park the scheduler with that event,
//! whose end lists it again.
//!
//! On a device with a stream, job 2 goes to the device during the enqueue, and running it only means waiting for its
//! fence: see [`pipeline`]. In an out-of-order queue a job joins the others only when its events have ended, and
//! several threads may each run one.
//!
//! [`failure`] tells who hears of a job that fails, and [`fork`] what a child process inherits. The order of the locks
//! is at the top of the crate.

mod batch;
mod failure;
mod fork;
mod job;
mod pipeline;
mod precedence;
mod runners;
mod signals;
mod unordered;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

pub(crate) use failure::Failure;
use failure::{Caller, Losses};
use ferrocl_device::{Completion, QueuePriority};
use ferrocl_os::mutex::Mutex;
pub(crate) use fork::LOST_IN_FORK;
use job::Job;
use pipeline::Pipeline;
pub(crate) use precedence::Precedence;
use runners::{GRACE, Listing, Priority};
use signals::Signals;
use unordered::Unordered;

use crate::memory::storage::Domain;
use crate::{Context, Device, Event, Result, Work};

/// A waiting thread follows dependencies through at most this many queues, which bounds its stack.
const DEEPEST_WAIT: u32 = 8;
/// A thread polls for this long while a runner waits for its job on a stream. A device that runs dry in the time
/// that a wake-up takes would stay idle until the program has enqueued more.
const POLLING: Duration = Duration::from_millis(1);
/// An empty scheduler keeps room for this many jobs.
const KEPT_CAPACITY: usize = 1 << 14;

pub(crate) struct QueueScheduler {
    state: Mutex<State>,
    /// Copies of what the state says, since a forked child cannot trust that.
    enqueued: OwnLine,
    is_unordered: AtomicBool,
    progress: Condvar,
    signals: Signals,
    losses: Losses,
    priority: QueuePriority,
    pub domain: Domain,
    pub device: Arc<Device>,
    pub context: Arc<Context>,
}

/// What each enqueue writes has cache lines of its own, apart from what a runner reads for each job.
#[repr(align(64))]
struct OwnLine(AtomicU64);

#[derive(Default)]
#[repr(align(64))]
struct State {
    /// In order: all jobs that have not started. Out of order: those whose events have ended.
    jobs: VecDeque<Job>,
    /// An empty ring that takes the place of `jobs` while a batch has those.
    spare: VecDeque<Job>,
    /// Jobs are numbered from one.
    enqueued: u64,
    flushed: u64,
    finished: u64,
    unordered: Option<Unordered>,
    running: u32,
    /// The first job waits for an event or a fence, which will list the scheduler again.
    is_parked: bool,
    listing: Listing,
    /// The least number of finished jobs that may interest a sleeping thread.
    wake_at: Option<u64>,
    /// The threads in [`QueueScheduler::finish`], which are to hear of a failure even if another call reports it first.
    finishing: u32,
    lost_in_fork: Option<Arc<Failure>>,
    pipeline: Option<Pipeline>,
}

/// The jobs that a thread may run, and then waits for.
#[derive(Clone, Copy)]
enum Goal {
    Through(u64),
    Job(u64),
}

type Locked<'a> = MutexGuard<'a, State>;

impl QueueScheduler {
    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        is_unordered: bool,
        priority: QueuePriority,
    ) -> Result<Arc<Self>> {
        let domain = context.domains.of_device(&device);
        device.precedence.add_queue(priority);
        let mut stream = device.backend.open_stream(priority).map_err(|error| context.report(error))?;
        stream.iter_mut().for_each(|stream| stream.confine(device.units.clone()));
        let state = State { pipeline: stream.map(Pipeline::new), ..State::default() };
        let scheduler = Arc::new(Self {
            state: Mutex::new(state),
            enqueued: OwnLine(0.into()),
            is_unordered: false.into(),
            progress: Condvar::new(),
            signals: Signals::new(),
            losses: Losses::default(),
            priority,
            domain,
            device,
            context,
        });
        scheduler.set_unordered(is_unordered);
        scheduler.context.add_scheduler(&scheduler);
        Ok(scheduler)
    }

    /// Waits until the scheduler is idle, if the mode changes.
    pub fn set_unordered(self: &Arc<Self>, is_unordered: bool) {
        let mut state = self.state();
        while state.unordered.is_some() != is_unordered {
            if state.finished == state.enqueued {
                let width = if state.pipeline.is_some() { 1 } else { self.device.compute_units() };
                state.unordered = is_unordered.then(|| Unordered::new(width));
                self.is_unordered.store(is_unordered, Ordering::Relaxed);
            } else {
                let goal = Goal::Through(state.enqueued);
                state = self.reach(state, goal, 0);
            }
        }
    }

    /// Returns the job's number. The caller of blocking work must wait for it.
    #[inline]
    pub fn push(self: &Arc<Self>, work: Work, waits: Vec<Arc<Event>>, event: Option<Arc<Event>>) -> u64 {
        let is_blocking = work.is_blocking;
        let is_small = work.is_small() && self.context.domains.count() == 1;
        if work.claims_first_launch() && (!waits.is_empty() || !self.is_idle()) {
            work.prefetch_code();
        }
        let mut state = self.state();
        state.enqueued += 1;
        let number = state.enqueued;
        self.enqueued.0.store(number, Ordering::Relaxed);
        if state.unordered.is_none() && state.pipeline.is_none() {
            // A job is large, and each step of the other way would copy it.
            state.jobs.push_back(Job::new(number, work, waits, event));
        } else {
            let mut job = Job::new(number, work, waits, event);
            if let Some(unordered) = &mut state.unordered {
                unordered.add(&mut job);
                let Some(ready) = self.hold_until_ready(job) else { return number };
                job = ready;
            }
            state = self.append(state, job);
        }
        if is_small && state.runs_batches() && state.finished + 1 == number {
            state = self.run_jobs(state, Goal::Job(number));
        }
        if !is_blocking || state.finished >= number {
            // Others may have come to wait while this thread had the stream.
            let is_awaited = state.pipeline.is_some() && (state.wake_at.is_some() || state.flushed >= number);
            self.list(&mut state, if is_awaited { Priority::Now } else { Priority::Soon });
        }
        number
    }

    fn is_idle(&self) -> bool {
        let state = self.state();
        state.finished == state.enqueued
    }

    /// Gives the job back if it is ready, and else leaves it with an event that it waits for.
    fn hold_until_ready(self: &Arc<Self>, mut job: Job) -> Option<Job> {
        while let Some(blocker) = job.blocker().cloned() {
            job = blocker.when_ended((self.clone(), job), |(scheduler, job)| scheduler.admit(job))?.1;
        }
        Some(job)
    }

    fn admit(self: &Arc<Self>, job: Job) {
        if let Some(job) = self.hold_until_ready(job) {
            let mut state = self.state();
            state.jobs.push_back(job);
            let priority = if state.running == 0 { Priority::Now } else { Priority::Soon };
            self.list(&mut state, priority);
        }
    }

    pub fn flush(self: &Arc<Self>) {
        let mut state = self.state();
        let last = state.enqueued;
        state.flushed = last;
        self.list(&mut self.feed(state, last), Priority::Now);
    }

    /// A flush that leaves all work to a runner.
    pub fn flush_in_background(self: &Arc<Self>) {
        let mut state = self.state();
        state.flushed = state.enqueued;
        self.list(&mut state, Priority::Now);
    }

    /// Lets an idle scheduler, and so perhaps its context, end with its queue.
    pub fn retire(self: &Arc<Self>) {
        let mut state = self.state();
        if state.jobs.is_empty() {
            state.listing.withdraw(self);
        }
    }

    /// Waits for all jobs so far, and reports nothing.
    pub fn drain(self: &Arc<Self>) {
        let state = self.state();
        let goal = Goal::Through(state.enqueued);
        drop(self.reach(state, goal, 0));
    }

    pub fn wait_for(self: &Arc<Self>, number: u64, depth: u32) {
        drop(self.reach(self.state(), Goal::Job(number), depth));
    }

    /// Waits for all jobs so far, and reports those that failed.
    pub fn finish(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state();
        let (last, caller) = (state.enqueued, Caller::now());
        state.finishing += 1;
        state = self.reach(state, Goal::Through(last), 0);
        state.finishing -= 1;
        let outcome = self.losses.report_through(last, caller);
        self.prune_losses(&state);
        outcome
    }

    /// Waits for a blocking job, and reports its outcome.
    pub fn complete(self: &Arc<Self>, number: u64) -> Result<()> {
        self.wait_for(number, 0);
        self.losses.report_blocking(number)
    }

    /// Fails if the calling thread has lost a job ahead of this one, and only another thread has heard of it.
    pub fn report_before(&self, number: u64) -> Result<()> {
        self.losses.report_before(number)
    }

    /// Notes that the program has seen the failed event of a job that thread `owner` enqueued.
    pub fn report_event(&self, failure: &Arc<Failure>, owner: u64) {
        self.losses.report_event(failure, owner);
    }

    fn reach<'a>(self: &'a Arc<Self>, mut state: Locked<'a>, goal: Goal, depth: u32) -> Locked<'a> {
        let (Goal::Job(number) | Goal::Through(number)) = goal;
        let mut polling_since = None;
        loop {
            state = self.run_jobs(state, goal);
            let priority = if state.wake_at.is_some() { Priority::Now } else { Priority::Soon };
            self.list(&mut state, priority);
            if state.has_reached(goal) {
                return state;
            }
            if let Some(blocker) = state.blocker().filter(|_| depth < DEEPEST_WAIT) {
                drop(state);
                blocker.wait(depth + 1);
                drop(blocker);
                state = self.state();
            } else if state.unordered.is_none() && self.signals.has_finished(number) {
                return state;
            } else if state.waits_for_stream() && polling_since.get_or_insert_with(Instant::now).elapsed() < POLLING {
                drop(state);
                thread::yield_now();
                state = self.state();
            } else {
                self.list(&mut state, Priority::Now);
                let wanted = if matches!(goal, Goal::Job(_)) && state.unordered.is_some() { 0 } else { number };
                state.wake_at = Some(state.wake_at.map_or(wanted, |other| other.min(wanted)));
                if state.unordered.is_none() && self.signals.ask_for(wanted) {
                    return state;
                }
                state = self.progress.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }

    fn run_jobs<'a>(self: &'a Arc<Self>, mut state: Locked<'a>, goal: Goal) -> Locked<'a> {
        while state.can_start(goal) {
            state = self.run_next(state, goal);
        }
        state
    }

    fn run_next<'a>(self: &'a Arc<Self>, mut state: Locked<'a>, goal: Goal) -> Locked<'a> {
        let (Goal::Job(last) | Goal::Through(last)) = goal;
        if state.pipeline.is_some() {
            let known = last.min(state.enqueued);
            state = self.fence_through(self.feed(state, known), last);
            // The lock may have been given up meanwhile.
            if !state.can_start(goal) || state.pipeline.as_ref().is_some_and(Pipeline::needs_fence) {
                return state;
            }
        }
        if state.runs_batches() {
            return self.run_batch(state, last);
        }
        let Some(mut job) = state.start() else { return state };
        self.list(&mut state, Priority::Soon);
        drop(state);
        let number = job.number;
        job.run(self);
        drop(job);
        state = self.state();
        if let Some(unordered) = &mut state.unordered {
            unordered.unfinished.remove(&number);
        }
        rewind(&mut state.jobs);
        self.end_turn(&mut state, 1);
        state
    }

    /// Ends a thread's turn of `count` jobs.
    fn end_turn(&self, state: &mut State, count: u64) {
        if let Some(pipeline) = &mut state.pipeline {
            pipeline.finish();
        }
        state.running -= 1;
        state.finished += count;
        self.prune_losses(state);
        let finished = state.finished;
        if state.wake_at.take_if(|wanted| *wanted <= finished).is_some() {
            self.signals.forget_sleepers();
            self.progress.notify_all();
        }
    }

    #[inline]
    fn prune_losses(&self, state: &State) {
        if state.finishing == 0 {
            self.losses.prune(state.enqueued, |last| state.has_reached(Goal::Through(last)));
        }
    }

    /// A runner's turn.
    fn serve(self: &Arc<Self>) {
        const ALL: Goal = Goal::Through(u64::MAX);
        let mut state = self.state();
        let mut is_cleanup_due = state.listing.take() == Some(Priority::Later);
        loop {
            while state.can_start(ALL) {
                // A fence that nobody asked for would hold up the device, and the wait for it a thread that enqueues.
                if state.is_unwatched() && !mem::take(&mut is_cleanup_due) {
                    return self.list(&mut state, Priority::Later);
                }
                let (start, known) = (Instant::now(), state.enqueued);
                let goal = match self.poll_first(&state) {
                    Completion::Unknown => state.last_watched().map_or(ALL, Goal::Through),
                    // Later jobs may have later fences.
                    Completion::Reached => Goal::Through(state.jobs[0].number),
                    Completion::Pending => {
                        state.is_parked = true;
                        return;
                    }
                };
                state = self.run_next(state, goal);
                // Keeping close behind a thread that enqueues short jobs would only slow both down.
                let is_urgent = state.wake_at.is_some() || state.flushed.max(known) > state.finished;
                if state.runs_batches() && !is_urgent && start.elapsed() < GRACE {
                    return self.list(&mut state, Priority::Soon);
                }
            }
            if state.is_parked || !state.has_vacancy() {
                return;
            }
            if let Some(blocker) = state.blocker() {
                state.is_parked = blocker.when_ended(self.clone(), Self::resume).is_none();
            }
        }
    }

    fn resume(self: Arc<Self>) {
        let mut state = self.state();
        state.is_parked = false;
        self.list(&mut state, Priority::Now);
    }

    /// Makes sure that a runner comes, if there is a job for it.
    fn list(self: &Arc<Self>, state: &mut State, priority: Priority) {
        if state.has_vacancy() && !state.is_parked {
            let priority = if state.is_unwatched() { Priority::Later } else { priority };
            state.listing.raise(self, priority);
        }
    }
}

impl State {
    fn has_vacancy(&self) -> bool {
        let width = self.unordered.as_ref().map_or(1, |unordered| unordered.width);
        !self.jobs.is_empty() && self.running < width && self.pipeline.as_ref().is_none_or(Pipeline::can_go_on)
    }

    /// Whether the device has all jobs, and nobody can be waiting to hear of their end.
    fn is_unwatched(&self) -> bool {
        self.wake_at.is_none() && self.pipeline.as_ref().is_some_and(|pipeline| pipeline.is_unwatched(self.jobs.len()))
    }

    /// Whether some thread is waiting for a job that the device has.
    fn waits_for_stream(&self) -> bool {
        self.pipeline.is_some() && self.running > 0
    }

    /// The event that keeps the next job from starting.
    fn blocker(&mut self) -> Option<Arc<Event>> {
        let is_next = self.running == 0 && self.has_vacancy();
        self.jobs.front_mut().filter(|_| is_next)?.blocker().cloned()
    }

    fn has_reached(&self, goal: Goal) -> bool {
        match (&self.unordered, goal) {
            (None, Goal::Through(number) | Goal::Job(number)) => self.finished >= number,
            (Some(unordered), Goal::Through(number)) => unordered.unfinished.range(..=number).next().is_none(),
            (Some(unordered), Goal::Job(number)) => !unordered.unfinished.contains_key(&number),
        }
    }

    fn runs_batches(&self) -> bool {
        self.unordered.is_none() && self.pipeline.as_ref().is_none_or(Pipeline::is_ahead)
    }

    fn can_start(&mut self, goal: Goal) -> bool {
        let has_vacancy = self.has_vacancy();
        let Some(next) = self.jobs.front_mut().filter(|_| has_vacancy) else { return false };
        let is_wanted = match goal {
            Goal::Job(number) if self.unordered.is_some() => next.number == number,
            Goal::Job(number) | Goal::Through(number) => next.number <= number,
        };
        is_wanted && next.blocker().is_none()
    }

    fn start(&mut self) -> Option<Job> {
        let job = self.jobs.pop_front()?;
        if let Some(pipeline) = &mut self.pipeline {
            pipeline.start();
        }
        self.running += 1;
        Some(job)
    }
}

/// Starting again at the front of an empty ring keeps the next jobs in cache.
fn rewind(jobs: &mut VecDeque<Job>) {
    if jobs.is_empty() {
        jobs.clear();
        jobs.shrink_to(KEPT_CAPACITY);
    }
}
