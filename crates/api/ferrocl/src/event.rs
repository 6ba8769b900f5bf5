//! Events.

use std::ffi::c_void;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use opencl_sys::*;

use crate::handle::{EventClass, Handle};
use crate::info::{Decode, read_bytes};
use crate::signal::Signal;
use crate::{Code, Context, Error, Result};

/// The progress of one command. It can be awaited, on any executor.
#[derive(Clone)]
pub struct Event(pub(crate) Handle<EventClass>);

wrapper!(Event, cl_event, event, 0);

/// How far a command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It is in the queue.
    Queued,
    /// It has been handed to the device.
    Submitted,
    /// The device is working on it.
    Running,
    /// It is done.
    Complete,
    /// It was given up.
    Failed(Code),
}

/// When a command reached each stage, in nanoseconds on the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    /// When it was enqueued.
    pub queued: u64,
    /// When it was handed to the device.
    pub submitted: u64,
    /// When it started.
    pub start: u64,
    /// When it ended.
    pub end: u64,
}

impl Times {
    /// How long the command ran.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.end.saturating_sub(self.start))
    }
}

fn outcome(status: i32) -> Result<()> {
    if status < 0 { Err(Error::Call { call: "a command", code: Code(status) }) } else { Ok(()) }
}

impl Event {
    from_raw!(cl_event);

    fn wrap(handle: Handle<EventClass>) -> Result<Self> {
        Ok(Self(handle))
    }

    /// The event's context.
    pub fn context(&self) -> Result<Context> {
        // SAFETY: the query names a context.
        unsafe { Context::of(&self.0, CL_EVENT_CONTEXT) }
    }

    /// How far the command has come.
    pub fn status(&self) -> Result<Status> {
        Ok(match self.0.get::<u32>(CL_EVENT_COMMAND_EXECUTION_STATUS)? as i32 {
            CL_COMPLETE => Status::Complete,
            CL_RUNNING => Status::Running,
            CL_SUBMITTED => Status::Submitted,
            CL_QUEUED => Status::Queued,
            code => Status::Failed(Code(code)),
        })
    }

    /// Waits until the command is done, and fails if it did.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the list is one live event.
        unsafe { call!(self.driver(), clWaitForEvents(1, &self.as_raw())) }.map_err(|error| match self.status() {
            Ok(Status::Failed(code)) => Error::Call { call: "a command", code },
            _ => error,
        })
    }

    /// Succeeds once the command is known to have stopped, and tells whether it has failed.
    pub(crate) fn settle(&self) -> Result<bool> {
        let Err(error) = self.wait() else { return Ok(false) };
        match self.status()? {
            Status::Complete => Ok(false),
            Status::Failed(_) => Ok(true),
            _ => Err(error),
        }
    }

    /// The times of a complete command, from a queue with [profiling](crate::QueueBuilder::profiling).
    pub fn times(&self) -> Result<Times> {
        let time = |id| {
            // SAFETY: the event is alive, and `read_bytes` passes room for `size` bytes.
            u64::decode(&read_bytes(|size, value, needed| unsafe {
                call!(self.driver(), clGetEventProfilingInfo(self.as_raw(), id, size, value, needed))
            })?)
        };
        Ok(Times {
            queued: time(CL_PROFILING_COMMAND_QUEUED)?,
            submitted: time(CL_PROFILING_COMMAND_SUBMIT)?,
            start: time(CL_PROFILING_COMMAND_START)?,
            end: time(CL_PROFILING_COMMAND_END)?,
        })
    }

    /// Makes sure that the command will start without anyone waiting for it.
    pub(crate) fn flush(&self) -> Result<()> {
        match self.0.get::<usize>(CL_EVENT_COMMAND_QUEUE)? {
            queue if queue != 0 && self.status()? == Status::Queued => {
                // SAFETY: a queue lives for as long as it has commands pending.
                unsafe { call!(self.driver(), clFlush(std::ptr::with_exposed_provenance_mut(queue))) }
            }
            _ => Ok(()),
        }
    }

    /// Calls `callback` when the command is done or has failed.
    ///
    /// It may run on one of the driver's threads, so it should be brief and must not wait for commands. A panic in it
    /// goes no further.
    pub fn on_complete<F: FnOnce(Result<()>) + Send + 'static>(&self, callback: F) -> Result<()> {
        unsafe extern "C" fn notify<F: FnOnce(Result<()>)>(_: cl_event, status: i32, data: *mut c_void) {
            // SAFETY: `data` is the box below, and the driver calls once.
            let callback = unsafe { Box::from_raw(data.cast::<F>()) };
            let _ = catch_unwind(AssertUnwindSafe(|| callback(outcome(status))));
        }
        self.flush()?;
        let data = Box::into_raw(Box::new(callback));
        // SAFETY: the box is the callback's to free, unless the driver refuses it.
        unsafe {
            call!(self.driver(), clSetEventCallback(self.as_raw(), CL_COMPLETE, Some(notify::<F>), data.cast()))
                .inspect_err(|_| drop(Box::from_raw(data)))
        }
    }
}

/// An [`Event`] that is being awaited.
#[must_use]
pub struct EventFuture {
    event: Event,
    signal: Arc<Signal<Result<()>>>,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        let signal = Arc::new(Signal::new());
        let sender = signal.clone();
        if let Err(error) = self.on_complete(move |result| sender.set(result)) {
            signal.set(Err(error));
        }
        EventFuture { event: self, signal }
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<()>> {
        // Some drivers tell a callback that a failed command is complete.
        self.signal.poll(context).map(|result| match (result, self.event.status()?) {
            (Ok(()), Status::Failed(code)) => outcome(code.0),
            (result, _) => result,
        })
    }
}

/// An event that the host completes. Dropping it unfinished fails it, so that nothing waits for ever.
#[derive(Debug)]
pub struct UserEvent(Event);

impl UserEvent {
    /// An event that is not yet complete.
    pub fn new(context: &Context) -> Result<Self> {
        let driver = context.driver();
        // SAFETY: the context is alive, and the event comes with one reference.
        unsafe { Ok(Self(Event(Handle::adopt(driver, create!(driver, clCreateUserEvent(context.as_raw()))?)))) }
    }

    /// Lets the commands that wait for it run.
    pub fn complete(self) -> Result<()> {
        self.set(CL_COMPLETE)
    }

    fn set(&self, status: i32) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(self.driver(), clSetUserEventStatus(self.as_raw(), status)) }
    }
}

impl Deref for UserEvent {
    type Target = Event;

    fn deref(&self) -> &Event {
        &self.0
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if !matches!(self.status(), Ok(Status::Complete)) {
            let _ = self.set(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
    }
}
