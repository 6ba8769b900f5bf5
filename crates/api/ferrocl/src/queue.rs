//! Command queues.

use std::sync::{Arc, Mutex};
use std::{ptr, slice};

use opencl_sys::*;

use crate::handle::{Handle, QueueClass};
use crate::signal::lock;
use crate::{Context, Device, Event, Profiler, Result, Status};

/// Runs commands on one device: in order, unless it was built otherwise.
#[derive(Clone)]
pub struct Queue {
    shared: Arc<Shared>,
    after: Option<Arc<WaitList>>,
}

struct Shared {
    handle: Handle<QueueClass>,
    context: Context,
    device: Device,
    out_of_order: bool,
    profiler: Option<Profiler>,
    trail: Arc<Trail>,
}

struct WaitList {
    events: Vec<Event>,
    raw: Vec<usize>,
}

/// The arguments that every `clEnqueue*` call shares.
pub(crate) struct Slot {
    pub queue: cl_command_queue,
    pub count: u32,
    pub waits: *const cl_event,
    pub event: *mut cl_event,
}

/// Enqueues a command: `enqueue!(queue, "name", clEnqueueThing(the arguments that are its own))`.
macro_rules! enqueue {
    ($queue:expr, $label:expr, $name:ident($($argument:expr),*)) => {
        $queue.enqueue($label, |slot| {
            call!($queue.driver(), $name(slot.queue, $($argument,)* slot.count, slot.waits, slot.event))
        })
    };
}
pub(crate) use enqueue;

wrapper!(Queue, cl_command_queue, queue, shared.handle);

impl Queue {
    from_raw!(cl_command_queue);

    fn wrap(handle: Handle<QueueClass>) -> Result<Self> {
        Self::with_profiler(handle, None)
    }

    fn with_profiler(handle: Handle<QueueClass>, profiler: Option<Profiler>) -> Result<Self> {
        // SAFETY: the queries name a context and a device.
        let (context, device) =
            unsafe { (Context::of(&handle, CL_QUEUE_CONTEXT)?, Device(handle.owner(CL_QUEUE_DEVICE)?)) };
        let out_of_order = handle.get::<u64>(CL_QUEUE_PROPERTIES)? & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
        let trail = Arc::new(Trail(Mutex::new(End::Open(handle.clone()))));
        Ok(Self { shared: Arc::new(Shared { handle, context, device, out_of_order, profiler, trail }), after: None })
    }

    /// A queue on [the best device](Device::best), in a new context.
    pub fn open() -> Result<Self> {
        Self::for_device(&Device::best()?)
    }

    /// A queue in a new context that holds this device alone.
    pub fn for_device(device: &Device) -> Result<Self> {
        Self::new(&Context::new(slice::from_ref(device))?, device)
    }

    /// A queue on one of a context's devices.
    pub fn new(context: &Context, device: &Device) -> Result<Self> {
        Self::builder().build(context, device)
    }

    /// Starts a queue with options.
    pub fn builder() -> QueueBuilder {
        QueueBuilder::default()
    }

    /// The queue's context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.shared.context
    }

    /// The queue's device.
    pub fn device(&self) -> &Device {
        &self.shared.device
    }

    /// Whether commands may overtake each other.
    pub fn is_out_of_order(&self) -> bool {
        self.shared.out_of_order
    }

    /// The same queue, but each command enqueued through the result also waits for `events`.
    pub fn after<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Result<Self> {
        let mut all = self.after.as_ref().map_or_else(Vec::new, |list| list.events.clone());
        for event in events {
            self.context().check_same(&event.context()?, "an event to wait for")?;
            event.flush()?;
            all.push(event.clone());
        }
        let raw = all.iter().map(|event| event.as_raw().expose_provenance()).collect();
        Ok(Self {
            shared: self.shared.clone(),
            after: (!all.is_empty()).then(|| Arc::new(WaitList { events: all, raw })),
        })
    }

    /// An event that completes when all earlier commands have; or, on a queue from [`after`](Self::after), its events.
    pub fn marker(&self) -> Result<Event> {
        // SAFETY: the call has no arguments of its own.
        unsafe { enqueue!(self, None, clEnqueueMarkerWithWaitList()) }
    }

    /// A [marker](Self::marker) that also holds back all later commands.
    pub fn barrier(&self) -> Result<Event> {
        // SAFETY: the call has no arguments of its own.
        unsafe { enqueue!(self, None, clEnqueueBarrierWithWaitList()) }
    }

    /// Makes sure that the commands enqueued so far will start.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.driver(), clFlush(self.as_raw())) }
    }

    /// Waits for all commands enqueued so far, and fails if one of them did and no other wait has said so.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.driver(), clFinish(self.as_raw())) }
    }

    /// A wait for a destructor. It succeeds once the command has stopped, and leaves its failure to a later wait.
    pub(crate) fn settle(&self, event: &Event) -> Result<()> {
        settle_in(&self.shared.handle, event)
    }

    #[inline]
    pub(crate) fn trail(&self) -> &Arc<Trail> {
        &self.shared.trail
    }

    /// Runs a `clEnqueue*` call, which on success must store a new event in the slot. A profiler records it by `label`.
    #[inline]
    pub(crate) unsafe fn enqueue(&self, label: Option<&str>, call: impl FnOnce(Slot) -> Result<()>) -> Result<Event> {
        let (count, waits) = self.after.as_ref().map_or((0, ptr::null()), |list| (list.raw.len(), list.raw.as_ptr()));
        let mut raw = ptr::null_mut();
        call(Slot { queue: self.as_raw(), count: count as u32, waits: waits.cast(), event: &mut raw })?;
        // SAFETY: the call succeeded, so it stored an event with one reference.
        let event = Event(unsafe { Handle::adopt(self.driver(), raw) });
        if let (Some(profiler), Some(label)) = (&self.shared.profiler, label) {
            profiler.record(label, &event);
        }
        Ok(event)
    }
}

/// The options of a [`Queue`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct QueueBuilder {
    properties: cl_command_queue_properties,
    profiler: Option<Profiler>,
}

impl QueueBuilder {
    /// Lets commands overtake each other, except as [`Queue::after`] and [`Queue::barrier`] order them.
    pub fn out_of_order(self) -> Self {
        Self { properties: self.properties | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, ..self }
    }

    /// Makes events carry [their times](Event::times).
    pub fn profiling(self) -> Self {
        Self { properties: self.properties | CL_QUEUE_PROFILING_ENABLE, ..self }
    }

    /// Records every launch and transfer in `profiler`.
    pub fn profiler(self, profiler: &Profiler) -> Self {
        Self { profiler: Some(profiler.clone()), ..self.profiling() }
    }

    /// Makes a queue on one of a context's devices.
    pub fn build(&self, context: &Context, device: &Device) -> Result<Queue> {
        context.check_member(device)?;
        let driver = context.driver();
        // SAFETY: the context and the device are alive, and the queue comes with one reference.
        let handle = unsafe {
            Handle::adopt(
                driver,
                create!(driver, clCreateCommandQueue(context.as_raw(), device.as_raw(), self.properties))?,
            )
        };
        Queue::with_profiler(handle, self.profiler.clone())
    }
}

/// A way to wait for a queue's commands that does not keep the queue alive.
pub(crate) struct Trail(Mutex<End>);

#[derive(Clone)]
enum End {
    Open(Handle<QueueClass>),
    /// The queue was dropped, and this follows its last command.
    Closed(Event),
    /// That command has failed, and a wait has said so.
    Over,
}

impl Trail {
    /// Fails if a command has, and nobody has heard of that.
    pub fn wait(&self) -> Result<()> {
        let end = lock(&self.0).clone();
        match end {
            // SAFETY: the queue is alive.
            End::Open(queue) => unsafe { call!(queue.driver, clFinish(queue.raw)) },
            End::Closed(marker) => marker.wait().inspect_err(|_| {
                if marker.settle().is_ok() {
                    *lock(&self.0) = End::Over;
                }
            }),
            End::Over => Ok(()),
        }
    }

    /// A wait for a destructor. It succeeds once the commands have stopped, and leaves their failure to a later wait.
    pub fn settle(&self) -> Result<()> {
        let end = lock(&self.0).clone();
        match end {
            End::Open(queue) => settle_in(&queue, &marker_in(&queue, None)?),
            End::Closed(marker) => marker.settle().map(drop),
            End::Over => Ok(()),
        }
    }

    pub fn is_over(&self) -> bool {
        match &*lock(&self.0) {
            End::Open(_) => false,
            End::Closed(marker) => marker.status().is_ok_and(|status| status == Status::Complete),
            End::Over => true,
        }
    }
}

fn marker_in(queue: &Handle<QueueClass>, after: Option<&Event>) -> Result<Event> {
    let wait = after.map(Event::as_raw);
    let (count, waits) = wait.as_ref().map_or((0, ptr::null()), |wait| (1, ptr::from_ref(wait)));
    let mut marker = ptr::null_mut();
    // SAFETY: the queue and the event are alive, and the marker comes with one reference.
    unsafe {
        call!(queue.driver, clEnqueueMarkerWithWaitList(queue.raw, count, waits, &mut marker))?;
        Ok(Event(Handle::adopt(queue.driver, marker)))
    }
}

/// The driver takes a failure as reported once it has been waited for. A marker that depends on it brings it back,
/// and a second one makes `finish` fail even if the cause is a user event.
fn settle_in(queue: &Handle<QueueClass>, event: &Event) -> Result<()> {
    if event.settle()? {
        // A driver that refuses this has not forgotten the failure.
        _ = marker_in(queue, Some(event)).and_then(|_| marker_in(queue, None));
    }
    Ok(())
}

impl Drop for Shared {
    fn drop(&mut self) {
        if Arc::strong_count(&self.trail) > 1
            && let Ok(marker) = marker_in(&self.handle, None)
        {
            *lock(&self.trail.0) = End::Closed(marker);
        }
    }
}
