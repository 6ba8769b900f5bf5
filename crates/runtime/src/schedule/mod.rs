//! When commands run, and on which thread.
//!
//! Each queue has a [`Lane`] of jobs. Enqueueing only adds a job and lists the lane with the [`runners`], who leave it
//! alone for a moment. If the program makes a blocking call meanwhile, its own thread runs the jobs that it waits for,
//! and no thread is woken. A flush calls a runner at once. A small transfer on an idle lane is simply done.

mod batch;
mod job;
mod pipeline;
mod runners;

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use batch::Signals;
use ferrocl_device::process::lock;
use job::Job;
use opencl_sys::{CL_COMMAND_BARRIER, CL_COMMAND_MARKER};
use pipeline::Pipeline;
use runners::{GRACE, Haste, Listing};

use crate::memory::storage::Domain;
use crate::{Context, Device, Error, Event, Result, Work};

/// A waiting thread follows dependencies through at most this many queues, which bounds its stack.
const DEEPEST_WAIT: u32 = 8;
/// An empty lane keeps room for this many jobs.
const KEPT_CAPACITY: usize = 1 << 14;

pub(crate) struct Lane {
    state: Mutex<State>,
    progress: Condvar,
    signals: Signals,
    has_failure: AtomicBool,
    pub domain: Domain,
    pub device: Arc<Device>,
    pub context: Arc<Context>,
}

#[derive(Default)]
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
    /// The first job waits for an event, which will list the lane again.
    is_parked: bool,
    listing: Listing,
    /// The least number of finished jobs that may interest a sleeping thread.
    wake_at: Option<u64>,
    failure: Option<Error>,
    pipeline: Option<Pipeline>,
}

#[derive(Default)]
struct Unordered {
    unfinished: BTreeMap<u64, Option<Arc<Event>>>,
    /// The latest job that all later ones wait for.
    barrier: u64,
    /// The latest job that waits for all earlier ones.
    join: u64,
    /// How many jobs may run at once.
    width: u32,
}

/// The jobs that a thread may run, and then waits for.
#[derive(Clone, Copy)]
enum Goal {
    Through(u64),
    Job(u64),
}

type Locked<'a> = MutexGuard<'a, State>;

impl Lane {
    pub fn new(context: Arc<Context>, device: Arc<Device>, is_unordered: bool) -> Result<Arc<Self>> {
        let domain = context.domains.of_device(&device);
        let stream = device.backend.open_stream().map_err(|error| context.report(error))?;
        let state = State { pipeline: stream.map(|stream| Pipeline::new(stream, domain)), ..State::default() };
        let (state, progress) = (Mutex::new(state), Condvar::new());
        let lane = Arc::new(Self {
            state,
            progress,
            signals: Signals::new(),
            has_failure: false.into(),
            domain,
            device,
            context,
        });
        lane.set_unordered(is_unordered);
        lane.context.add_lane(&lane);
        Ok(lane)
    }

    /// Waits until the lane is idle, if the mode changes.
    pub fn set_unordered(self: &Arc<Self>, is_unordered: bool) {
        let mut state = lock(&self.state);
        while state.unordered.is_some() != is_unordered {
            if state.finished == state.enqueued {
                let width = if state.pipeline.is_some() { 1 } else { self.device.compute_units() };
                state.unordered = is_unordered.then(|| Unordered { width, ..Unordered::default() });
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
        let is_slight = work.is_slight() && self.context.domains.count() == 1;
        let mut state = lock(&self.state);
        state.enqueued += 1;
        let number = state.enqueued;
        let mut job = Job::new(number, work, waits, event);
        if let Some(unordered) = &mut state.unordered {
            unordered.add(&mut job);
            let Some(ready) = self.hold_until_ready(job) else { return number };
            job = ready;
        }
        state.jobs.push_back(job);
        state.feed_pipeline();
        if is_slight && state.runs_batches() && state.finished + 1 == number {
            state = self.run_jobs(state, Goal::Job(number));
        }
        if !is_blocking || state.finished >= number {
            self.list(&mut state, Haste::Soon);
        }
        number
    }

    /// Gives the job back if it is ready, and else leaves it with an event that it waits for.
    fn hold_until_ready(self: &Arc<Self>, mut job: Job) -> Option<Job> {
        while let Some(blocker) = job.blocker().cloned() {
            job = blocker.when_ended((self.clone(), job), |(lane, job)| lane.admit(job))?.1;
        }
        Some(job)
    }

    fn admit(self: &Arc<Self>, job: Job) {
        if let Some(job) = self.hold_until_ready(job) {
            let mut state = lock(&self.state);
            state.jobs.push_back(job);
            let haste = if state.running == 0 { Haste::Now } else { Haste::Soon };
            self.list(&mut state, haste);
        }
    }

    pub fn flush(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        state.flushed = state.enqueued;
        self.list(&mut state, Haste::Now);
    }

    /// Lets an idle lane, and so perhaps its context, end with its queue.
    pub fn retire(self: &Arc<Self>) {
        let mut state = lock(&self.state);
        if state.jobs.is_empty() {
            state.listing.withdraw(self);
        }
    }

    /// Waits for all jobs so far.
    pub fn drain(self: &Arc<Self>) {
        let state = lock(&self.state);
        let goal = Goal::Through(state.enqueued);
        drop(self.reach(state, goal, 0));
    }

    pub fn wait_for(self: &Arc<Self>, number: u64, depth: u32) {
        drop(self.reach(lock(&self.state), Goal::Job(number), depth));
    }

    /// Tells, once, of a job that went wrong on the device.
    pub fn take_failure(&self) -> Result<()> {
        if !self.has_failure.load(Ordering::Relaxed) {
            return Ok(());
        }
        let mut state = lock(&self.state);
        self.has_failure.store(false, Ordering::Relaxed);
        state.failure.take().map_or(Ok(()), Err)
    }

    fn reach<'a>(self: &'a Arc<Self>, mut state: Locked<'a>, goal: Goal, depth: u32) -> Locked<'a> {
        loop {
            state = self.run_jobs(state, goal);
            let haste = if state.wake_at.is_some() { Haste::Now } else { Haste::Soon };
            self.list(&mut state, haste);
            if state.has_reached(goal) {
                return state;
            }
            if let Some(blocker) = state.blocker().filter(|_| depth < DEEPEST_WAIT) {
                drop(state);
                blocker.wait(depth + 1);
                drop(blocker);
                state = lock(&self.state);
            } else {
                self.list(&mut state, Haste::Now);
                let wanted = match goal {
                    Goal::Job(_) if state.unordered.is_some() => 0,
                    Goal::Job(number) | Goal::Through(number) => number,
                };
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
        state.feed_pipeline();
        if state.runs_batches() {
            let (Goal::Job(last) | Goal::Through(last)) = goal;
            return self.run_batch(state, last);
        }
        let Some(mut job) = state.start() else { return state };
        self.list(&mut state, Haste::Soon);
        drop(state);
        let (number, outcome) = (job.number, job.run(self));
        drop(job);
        state = lock(&self.state);
        if let Some(unordered) = &mut state.unordered {
            unordered.unfinished.remove(&number);
        }
        if let Some(pipeline) = &mut state.pipeline {
            pipeline.finish();
        }
        rewind(&mut state.jobs);
        self.finish(&mut state, 1, outcome);
        state
    }

    /// Ends a thread's turn of `count` jobs.
    fn finish(&self, state: &mut State, count: u64, outcome: Result<()>) {
        if let Err(failure) = outcome {
            state.failure.get_or_insert(failure);
            self.has_failure.store(true, Ordering::Relaxed);
        }
        state.running -= 1;
        state.finished += count;
        let finished = state.finished;
        if state.wake_at.take_if(|wanted| *wanted <= finished).is_some() {
            self.signals.forget_sleepers();
            self.progress.notify_all();
        }
    }

    /// A runner's turn.
    fn serve(self: &Arc<Self>) {
        const ALL: Goal = Goal::Through(u64::MAX);
        let mut state = lock(&self.state);
        state.listing = Listing::default();
        loop {
            while state.can_start(ALL) {
                let (start, known) = (Instant::now(), state.enqueued);
                state = self.run_next(state, ALL);
                // Keeping close behind a thread that enqueues short jobs would only slow both down.
                let is_urgent = state.wake_at.is_some() || state.flushed.max(known) > state.finished;
                if state.runs_batches() && !is_urgent && start.elapsed() < GRACE {
                    return self.list(&mut state, Haste::Soon);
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
        let mut state = lock(&self.state);
        state.is_parked = false;
        self.list(&mut state, Haste::Now);
    }

    /// Makes sure that a runner comes, if there is a job for it.
    fn list(self: &Arc<Self>, state: &mut State, haste: Haste) {
        if state.has_vacancy() && !state.is_parked {
            let haste = if state.is_unwatched() { Haste::Later } else { haste };
            state.listing.raise(self, haste);
        }
    }
}

impl State {
    fn has_vacancy(&self) -> bool {
        !self.jobs.is_empty() && self.running < self.unordered.as_ref().map_or(1, |unordered| unordered.width)
    }

    /// Whether the device has all jobs, and nobody can be waiting to hear of their end.
    fn is_unwatched(&self) -> bool {
        self.wake_at.is_none() && self.pipeline.as_ref().is_some_and(|pipeline| pipeline.is_unwatched(self.jobs.len()))
    }

    /// The event that keeps the next job from starting.
    fn blocker(&mut self) -> Option<Arc<Event>> {
        self.jobs.front_mut().filter(|_| self.running == 0)?.blocker().cloned()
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
        self.feed_pipeline();
        let mut job = self.jobs.pop_front()?;
        if let Some(pipeline) = &mut self.pipeline {
            pipeline.start(&mut job);
        }
        self.running += 1;
        Some(job)
    }

    fn feed_pipeline(&mut self) {
        if let Some(pipeline) = &mut self.pipeline {
            pipeline.feed(&mut self.jobs);
        }
    }
}

impl Unordered {
    /// Turns the rules of markers and barriers into events to wait for.
    fn add(&mut self, job: &mut Job) {
        let command_type = job.work.command_type;
        if matches!(command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && job.waits.is_empty() {
            job.waits.extend(self.unfinished.range(self.join..).filter_map(|(_, event)| event.clone()));
            self.join = job.number;
        } else {
            job.waits.extend(self.unfinished.get(&self.barrier).cloned().flatten());
        }
        if command_type == CL_COMMAND_BARRIER {
            self.barrier = job.number;
        }
        self.unfinished.insert(job.number, job.event.clone());
    }
}

/// Starting again at the front of an empty ring keeps the next jobs in cache.
fn rewind(jobs: &mut VecDeque<Job>) {
    if jobs.is_empty() {
        jobs.clear();
        jobs.shrink_to(KEPT_CAPACITY);
    }
}
