//! Streams, events and graphs.

use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{hint, mem, ptr, thread};

use ferrocl_device::process::lock;
use ferrocl_device::{Extent, Place, Result};

use super::api::{self, BoxCopy, CopyEnd, Handle, KernelNode, LaunchAttribute, LaunchConfiguration, Status, fetch};
use super::burst::Burst;
use super::{Card, Context, Current};

/// A wait polls for this long, and then takes naps that are short beside the time that it has lasted.
const POLLING: Duration = Duration::from_millis(4);
/// Each poll holds up a thread that launches, so polls are this far apart while one does.
const COURTESY: Duration = Duration::from_micros(20);
const NAPS_PER_WAIT: u32 = 128;
const LONGEST_NAP: Duration = Duration::from_millis(2);

/// A CUDA stream.
pub struct Queue {
    context: &'static Context,
    handle: Handle,
    /// Absent while the queue records.
    burst: Mutex<Option<Burst>>,
}

impl Queue {
    pub fn new(current: &Current) -> Result<Self> {
        const APART_FROM_THE_DEFAULT_STREAM: u32 = 1;
        // SAFETY: a context is current.
        let handle = fetch(|stream| unsafe { api::cuStreamCreate(stream, APART_FROM_THE_DEFAULT_STREAM) })?;
        Ok(Self { context: current.context, handle, burst: Some(Burst::default()).into() })
    }

    /// The stream, once it has all launches so far.
    fn stream(&self, current: &Current) -> Result<Handle> {
        lock(&self.burst).iter_mut().try_for_each(|burst| burst.end(current, self.handle))?;
        Ok(self.handle)
    }

    /// The launch may be held back until the queue is given anything else, such as a mark.
    ///
    /// # Safety
    /// As for [`Function::launch`](super::Function::launch).
    pub(super) unsafe fn launch(&self, current: &Current, launch: &KernelNode, early: bool) -> Result<()> {
        const START_EARLY: LaunchAttribute = LaunchAttribute { id: 6, value: [1, 0, 0, 0, 0, 0, 0, 0] };
        self.context.launches.fetch_add(1, Ordering::Relaxed);
        if let Some(burst) = &mut *lock(&self.burst)
            // SAFETY: by the caller's promise. Nobody can know that the launch is done before a mark ends the burst.
            && unsafe { burst.offer(current, self.handle, launch) }?
        {
            return Ok(());
        }
        let KernelNode { function, blocks, threads, shared_bytes, parameters, .. } = *launch;
        let (stream, attributes, attribute_count) = (self.handle, &START_EARLY, early.into());
        let configuration = LaunchConfiguration { blocks, threads, shared_bytes, stream, attributes, attribute_count };
        // SAFETY: by the caller's promise.
        unsafe { api::cuLaunchKernelEx(&configuration, function, parameters, ptr::null()) }.check()
    }

    /// Host memory that is not pinned has been read or written when this returns.
    ///
    /// # Safety
    /// Both ranges must be valid until the copy has been made.
    pub unsafe fn copy(&self, current: &Current, from: u64, to: u64, bytes: u64) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { api::cuMemcpyAsync(to, from, bytes, self.stream(current)?) }.check()
    }

    /// # Safety
    /// As for [`Queue::copy`]. Each slice pitch must be a multiple of its row pitch, which is no less than a row.
    pub unsafe fn copy_box(&self, current: &Current, from: Place, to: Place, extent: Extent) -> Result<()> {
        const HOST: u32 = 1;
        const DEVICE: u32 = 2;
        let end = |place: Place| CopyEnd {
            memory_type: if place.on_host { HOST } else { DEVICE },
            host: place.address,
            device: place.address,
            pitch: place.row_pitch,
            rows: if extent[2] > 1 { place.slice_pitch / place.row_pitch } else { extent[1] },
            ..Default::default()
        };
        // SAFETY: by the caller's promise.
        unsafe { api::cuMemcpy3DAsync_v2(&BoxCopy { from: end(from), to: end(to), extent }, self.stream(current)?) }
            .check()
    }

    /// # Safety
    /// The range must be valid until it has been set.
    pub unsafe fn set_bytes(&self, current: &Current, to: u64, value: u8, count: u64) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { api::cuMemsetD8Async(to, value, count, self.stream(current)?) }.check()
    }

    /// # Safety
    /// The range must be aligned, and valid until it has been set.
    pub unsafe fn set_words(&self, current: &Current, to: u64, value: u32, count: u64) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { api::cuMemsetD32Async(to, value, count, self.stream(current)?) }.check()
    }

    /// Moves pages of managed memory to a GPU, or else to the host.
    pub fn prefetch(&self, current: &Current, address: u64, bytes: u64, to: Option<&Card>) -> Result<()> {
        const CU_DEVICE_CPU: i32 = -1;
        let device = to.map_or(CU_DEVICE_CPU, |card| card.device);
        // SAFETY: the call changes no content, and the driver checks the range.
        unsafe { api::cuMemPrefetchAsync(address, bytes, device, self.stream(current)?) }.check()
    }

    pub fn mark(&self, current: &Current, timed: bool) -> Result<Event> {
        const UNTIMED: u32 = 2;
        let spare = lock(&self.context.spare_events[usize::from(timed)]).pop();
        // SAFETY: a context is current.
        let create = || fetch(|event| unsafe { api::cuEventCreate(event, if timed { 0 } else { UNTIMED }) });
        let event = Event { context: self.context, handle: spare.map_or_else(create, Ok)?, timed };
        // SAFETY: both handles are live.
        unsafe { api::cuEventRecord(event.handle, self.stream(current)?) }.check()?;
        Ok(event)
    }

    pub fn finish(&self, current: &Current) -> Result<()> {
        self.mark(current, false)?.wait(current)
    }

    pub fn wait_for(&self, current: &Current, event: &Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { api::cuStreamWaitEvent(self.stream(current)?, event.handle, 0) }.check()
    }

    /// Records what `submit` sends to this queue, in place of doing it.
    pub fn capture(&self, current: &Current, submit: impl FnOnce() -> Result<()>) -> Result<Replay> {
        const RELAXED: u32 = 2;
        // SAFETY: the stream is live.
        unsafe { api::cuStreamBeginCapture_v2(self.stream(current)?, RELAXED) }.check()?;
        let burst = lock(&self.burst).take();
        let submitted = submit();
        *lock(&self.burst) = burst;
        // SAFETY: the capture has begun.
        let graph = fetch(|graph| unsafe { api::cuStreamEndCapture(self.handle, graph) })?;
        // SAFETY: the graph is live, and what is made from it does not need it.
        let handle = unsafe {
            let handle = submitted.and_then(|()| fetch(|made| api::cuGraphInstantiateWithFlags(made, graph, 0)));
            api::cuGraphDestroy(graph).ignore();
            handle?
        };
        Ok(Replay { context: self.context, handle })
    }

    /// # Safety
    /// All that the recorded work names must be valid until it is done.
    pub unsafe fn replay(&self, current: &Current, replay: &mut Replay) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { api::cuGraphLaunch(replay.handle, self.stream(current)?) }.check()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the stream is this value's own.
        self.context.release(|| unsafe { api::cuStreamDestroy_v2(self.handle) });
    }
}

pub struct Event {
    context: &'static Context,
    handle: Handle,
    timed: bool,
}

impl Event {
    pub fn is_reached(&self, _: &Current) -> Result<bool> {
        // SAFETY: the event is live.
        let status = unsafe { api::cuEventQuery(self.handle) };
        if status == Status::NOT_READY { Ok(false) } else { status.check().map(|()| true) }
    }

    /// The driver's own wait either spins for ever or wakes late.
    pub fn wait(&self, current: &Current) -> Result<()> {
        let launches = || self.context.launches.load(Ordering::Relaxed);
        let (start, mut seen) = (Instant::now(), launches());
        while !self.is_reached(current)? {
            let waited = start.elapsed();
            if waited > POLLING {
                thread::sleep(LONGEST_NAP.min(waited / NAPS_PER_WAIT));
            } else if mem::replace(&mut seen, launches()) != seen {
                while start.elapsed() < waited + COURTESY {
                    hint::spin_loop();
                }
            }
        }
        Ok(())
    }

    /// Both events are timed, and have been reached.
    pub fn nanoseconds_since(&self, _: &Current, earlier: &Self) -> Result<i64> {
        // SAFETY: both events are live.
        let milliseconds = fetch(|time| unsafe { api::cuEventElapsedTime(time, earlier.handle, self.handle) })?;
        Ok((f64::from(milliseconds) * 1e6) as i64)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        lock(&self.context.spare_events[usize::from(self.timed)]).push(self.handle);
    }
}

/// An executable CUDA graph.
pub struct Replay {
    context: &'static Context,
    handle: Handle,
}

impl Drop for Replay {
    fn drop(&mut self) {
        // SAFETY: the graph is this value's own.
        self.context.release(|| unsafe { api::cuGraphExecDestroy(self.handle) });
    }
}
