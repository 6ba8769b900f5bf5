//! Events: the state of a command, or of something that the program does itself.

use std::mem;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, MutexGuard, OnceLock, mpsc};

use ferrocl_check::CommandId;
use ferrocl_device::Fence;
use ferrocl_os::mutex::Mutex;
use ferrocl_os::{clock, process};
use opencl_sys::*;

use crate::callbacks::{self, Callback};
use crate::device::RootId;
use crate::handle::{Identity, object};
use crate::schedule::{Failure, LOST_IN_FORK};
use crate::{Context, Error, Queue, Result};

pub(crate) const PREREQUISITE_FAILED: Error =
    Error::new(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event that was waited for has failed");

pub struct Event {
    identity: Identity,
    source: Source,
    pub command_type: cl_command_type,
    /// Falls from `CL_QUEUED` to `CL_COMPLETE`, or below it to an error code.
    status: AtomicI32,
    pub(crate) is_timed: bool,
    /// The generation of the process that made it.
    generation: u32,
    /// The command's place in its queue.
    pub(crate) number: AtomicU64,
    /// Lets other streams of the same device wait for the command with no help from the host.
    pub(crate) fence: OnceLock<(RootId, Arc<dyn Fence>)>,
    /// What the checker knows it by.
    pub(crate) checked: OnceLock<CommandId>,
    watchers: Mutex<Watchers>,
}

object!(Event, CL_INVALID_EVENT, "event");

enum Source {
    Queue(Arc<Queue>),
    Host { context: Arc<Context>, is_set: AtomicBool },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    pub queued: u64,
    pub submitted: u64,
    pub started: u64,
    pub ended: u64,
}

type StatusCallback = Box<dyn FnOnce(cl_int) + Send>;

#[derive(Default)]
struct Watchers {
    times: Times,
    /// The driver's own, which only wake something.
    dependants: Vec<Callback>,
    callbacks: Vec<(cl_int, StatusCallback)>,
    /// With the thread that enqueued the command.
    failure: Option<(Arc<Failure>, u64)>,
}

impl Event {
    /// For the calls whose list of events cannot be empty.
    pub const NONE_TO_WAIT_FOR: Error = Error::new(CL_INVALID_VALUE, "there is no event to wait for");

    fn new(source: Source, command_type: cl_command_type, status: cl_int, is_timed: bool) -> Arc<Self> {
        let now = if is_timed { clock::now() } else { 0 };
        let times = Times { queued: now, submitted: now, ..Times::default() };
        Arc::new(Self {
            identity: Identity::default(),
            source,
            command_type,
            status: status.into(),
            is_timed,
            generation: process::generation(),
            number: AtomicU64::new(0),
            fence: OnceLock::new(),
            checked: OnceLock::new(),
            watchers: Mutex::new(Watchers { times, ..Watchers::default() }),
        })
    }

    pub(crate) fn of_command(queue: &Arc<Queue>, command_type: cl_command_type, is_held_back: bool) -> Arc<Self> {
        let status = if is_held_back { CL_QUEUED } else { CL_SUBMITTED };
        let is_timed = queue.properties() & CL_QUEUE_PROFILING_ENABLE != 0;
        Self::new(Source::Queue(queue.clone()), command_type, status, is_timed)
    }

    pub(crate) fn of_host(context: Arc<Context>, command_type: cl_command_type) -> Arc<Self> {
        Self::new(Source::Host { context, is_set: false.into() }, command_type, CL_SUBMITTED, false)
    }

    pub fn user(context: Arc<Context>) -> Arc<Self> {
        Self::of_host(context, CL_COMMAND_USER)
    }

    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.source {
            Source::Queue(queue) => Some(queue),
            Source::Host { .. } => None,
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.source {
            Source::Queue(queue) => queue.context(),
            Source::Host { context, .. } => context,
        }
    }

    pub(crate) fn status(&self) -> cl_int {
        self.status.load(Ordering::Acquire)
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    /// In a forked child, the parent's commands and callbacks are no longer waiting.
    #[inline]
    fn watchers(&self) -> MutexGuard<'_, Watchers> {
        self.watchers.lock_or_repair(|watchers, was_held| {
            mem::forget((mem::take(&mut watchers.dependants), mem::take(&mut watchers.callbacks)));
            if was_held && !self.has_ended() {
                mem::forget(watchers.failure.take());
            }
        })
    }

    /// Fails an event that this process has inherited from its parent, and that only the parent would have ended.
    #[inline]
    pub(crate) fn end_if_inherited(&self) {
        if self.has_ended() || self.generation == process::generation() || self.command_type == CL_COMMAND_USER {
            return;
        }
        let failure = match self.queue() {
            Some(queue) => queue.scheduler.failure_of_inherited_event(),
            None => Failure::new(LOST_IN_FORK),
        };
        self.fail(LOST_IN_FORK.code, failure, 0);
    }

    pub(crate) fn failure(&self) -> Option<Arc<Failure>> {
        self.watchers().failure.as_ref().map(|(failure, _)| failure.clone())
    }

    /// Notes that the program has seen the failure of this event's command.
    #[cold]
    fn report(&self) {
        let failure = self.watchers().failure.clone();
        if let (Some(queue), Some((failure, owner))) = (self.queue(), failure) {
            queue.scheduler.report_event(&failure, owner);
        }
    }

    /// The status, for a program that may be asking in a loop without having flushed.
    pub(crate) fn progress(&self) -> cl_int {
        self.end_if_inherited();
        let status = self.status();
        if let Some(queue) = self.queue().filter(|_| status > CL_RUNNING) {
            queue.scheduler.flush_in_background();
        }
        if status <= CL_COMPLETE {
            self.note_seen();
        }
        status
    }

    /// The status, which reports a failure to the program.
    pub fn poll(&self) -> cl_int {
        let status = self.progress();
        if status < CL_COMPLETE {
            self.report();
        }
        status
    }

    pub fn times(&self) -> Result<Times> {
        ensure!(self.is_timed, CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not from a profiling queue");
        ensure!(self.progress() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not completed");
        Ok(self.watchers().times)
    }

    pub fn set_user_status(&self, status: cl_int) -> Result<()> {
        let (Source::Host { is_set, .. }, CL_COMMAND_USER) = (&self.source, self.command_type) else {
            refuse!(CL_INVALID_EVENT, "the event is not a user event");
        };
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status is neither complete nor an error");
        ensure!(!is_set.swap(true, Ordering::Relaxed), CL_INVALID_OPERATION, "the status has been set before");
        if ferrocl_check::is_on() {
            self.checked.get_or_init(CommandId::of_user_event);
        }
        if status == CL_COMPLETE {
            self.advance(status, None);
        } else {
            self.fail(status, Failure::cancellation(PREREQUISITE_FAILED), 0);
        }
        callbacks::settle();
        Ok(())
    }

    /// Calls back when the status has reached `trigger`, with that or with the error that ended the event.
    pub fn add_callback(self: Arc<Self>, trigger: cl_int, call: impl FnOnce(cl_int) + Send + 'static) -> Result<()> {
        ensure!((CL_COMPLETE..=CL_SUBMITTED).contains(&trigger), CL_INVALID_VALUE, "no callback has this status");
        self.end_if_inherited();
        let kept = self.clone();
        let callback: StatusCallback = Box::new(move |status| {
            // A callback is posted before the status is stored, under this lock, and must find the new status.
            let failure = kept.failure();
            // The queue goes on. A callback may only be a library's, so the thread's next wait still fails.
            if let (Some(_), Some(failure)) = (kept.queue(), failure.filter(|_| status < CL_COMPLETE)) {
                failure.report();
            }
            if status <= CL_COMPLETE {
                kept.note_seen();
            }
            call(status);
            drop(kept);
        });
        let mut watchers = self.watchers();
        let status = self.status();
        if status > trigger {
            watchers.callbacks.push((trigger, callback));
        } else {
            post(trigger, callback, status);
            drop(watchers);
            callbacks::settle();
        }
        Ok(())
    }

    /// Hands `value` to `wake` when the event ends, or gives it back if that has happened.
    pub(crate) fn when_ended<T: Send + 'static>(&self, value: T, wake: fn(T)) -> Option<T> {
        let mut watchers = self.watchers();
        if self.has_ended() {
            return Some(value);
        }
        watchers.dependants.push(Box::new(move || wake(value)));
        None
    }

    /// `measured` is the start and end of the command, if the device took them.
    pub(crate) fn advance(&self, status: cl_int, measured: Option<(u64, u64)>) {
        self.change(self.watchers(), status, measured);
    }

    /// Ends the event with an error code. `owner` is the thread that enqueued the command.
    pub(crate) fn fail(&self, code: cl_int, failure: Arc<Failure>, owner: u64) {
        let mut watchers = self.watchers();
        watchers.failure.get_or_insert((failure, owner));
        self.change(watchers, code, None);
    }

    fn change(&self, mut watchers: MutexGuard<'_, Watchers>, status: cl_int, measured: Option<(u64, u64)>) {
        if self.is_timed {
            watchers.times.note(self.status(), status, measured);
        }
        for (trigger, callback) in watchers.callbacks.extract_if(.., |(trigger, _)| status <= *trigger) {
            post(trigger, callback, status);
        }
        self.status.store(status, Ordering::Release);
        if status <= CL_COMPLETE {
            let dependants = mem::take(&mut watchers.dependants);
            drop(watchers);
            for wake in dependants {
                wake();
            }
        }
    }

    /// `depth` counts the waits on this thread that led to this one.
    pub(crate) fn wait(&self, depth: u32) {
        match self.queue() {
            _ if self.has_ended() => {}
            Some(queue) => queue.scheduler.wait_for(self.number.load(Ordering::Relaxed), depth),
            None => {
                let (sender, receiver) = mpsc::channel::<()>();
                drop(self.when_ended(sender, drop));
                // Nothing is sent: this returns when the sender has been dropped.
                let _ = receiver.recv();
            }
        }
    }

    pub fn wait_for_all(events: &[Arc<Self>]) -> Result<()> {
        let first = events.first().ok_or(Self::NONE_TO_WAIT_FOR)?;
        events.iter().try_for_each(|event| first.context().check_same(event.context()))?;
        for event in events {
            event.end_if_inherited();
            event.wait(0);
            event.note_seen();
        }
        callbacks::settle();
        let mut outcome = Ok(());
        for event in events {
            let has_failed = event.status() < CL_COMPLETE;
            if has_failed {
                event.report();
            }
            let number = event.number.load(Ordering::Relaxed);
            let follows_loss = event.queue().is_some_and(|queue| queue.scheduler.report_before(number).is_err());
            if has_failed || follows_loss {
                outcome = Err(PREREQUISITE_FAILED);
            }
        }
        outcome
    }
}

fn post(trigger: cl_int, callback: StatusCallback, status: cl_int) {
    callbacks::post(Box::new(move || callback(if status < CL_COMPLETE { status } else { trigger })));
}

impl Times {
    fn note(&mut self, before: cl_int, status: cl_int, measured: Option<(u64, u64)>) {
        if let Some((started, ended)) = measured {
            self.started = started.max(self.queued);
            self.submitted = self.submitted.min(self.started);
            self.ended = ended.max(self.started);
            return;
        }
        self.ended = clock::now();
        if before == CL_QUEUED {
            self.submitted = self.ended;
        }
        if status == CL_RUNNING {
            self.started = self.ended;
        }
    }
}
