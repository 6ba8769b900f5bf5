//! An in-order queue, and its events.
//!
//! An event costs a GPU time between two kernels. So of a run of commands only the first gets one, which is enough for
//! a command that is waited for alone. A marker stands for the others, and fails if one of them does.

use std::ffi::c_void;
use std::mem;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use ferrocl_device::{Extent, NdRange};
use ferrocl_os::clock;
use opencl_sys::*;

use super::{Context, Kernel, Memory, Owned, Query, Refusal, Result, functions_of};

pub struct Event {
    object: Owned,
    /// The host's time before and after the call that made it, in a queue that profiles.
    pub enqueued: Range<u64>,
}

pub struct Queue {
    pub context: &'static Context,
    object: Owned,
    profiles: bool,
    /// The events since the last [`Self::end_run`].
    events: Vec<Arc<Event>>,
    /// Whether the last of those is the last command's.
    ends_with_event: bool,
    /// Where the timed commands start among the events. Each of those gets one.
    timed_from: Option<usize>,
}

/// One side of a copy: a box of bytes in a buffer, or in the host's memory.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub buffer: Option<&'a Memory>,
    /// An offset into the buffer, or else an address.
    pub start: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Rows<'_> {
    /// The origin and the pitches of a rectangular transfer. NVIDIA's driver wants the origin within the first row.
    fn rectangle(self, [_, _, slices]: Extent) -> ([usize; 3], usize, usize) {
        let offset = if self.buffer.is_some() { self.start } else { 0 };
        let slice_pitch = if slices > 1 { self.slice_pitch } else { 0 };
        let (slice, within) =
            offset.checked_div(slice_pitch).map_or((0, offset), |slice| (slice, offset % slice_pitch));
        let origin = [within % self.row_pitch, within / self.row_pitch, slice];
        (sizes(origin), self.row_pitch as usize, slice_pitch as usize)
    }

    fn pointer(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.start as usize)
    }
}

fn sizes(sides: [u64; 3]) -> [usize; 3] {
    sides.map(|side| side as usize)
}

fn open(context: &Context, profiles: bool) -> Result<Owned> {
    let (raw, properties) = (context.object.raw, if profiles { CL_QUEUE_PROFILING_ENABLE } else { 0 });
    // SAFETY: the device is the context's.
    unsafe { create!(raw, clCreateCommandQueue(raw, context.device.raw, properties), clReleaseCommandQueue) }
}

impl Queue {
    pub fn new(context: &'static Context) -> Result<Self> {
        let object = open(context, false)?;
        Ok(Self { context, object, profiles: false, events: Vec::new(), ends_with_event: false, timed_from: None })
    }

    /// `command` gets the queue, and a place for its event or null.
    fn enqueue(
        &mut self,
        needs_event: bool,
        command: impl FnOnce(cl_command_queue, *mut cl_event) -> Result<()>,
    ) -> Result<()> {
        let raw = self.object.raw;
        if !(needs_event || self.events.is_empty() || self.timed_from.is_some()) {
            self.ends_with_event = false;
            return command(raw, null_mut());
        }
        let now = || if self.profiles { clock::now() } else { 0 };
        let (before, mut made) = (now(), null_mut());
        command(raw, &mut made)?;
        let enqueued = before..now();
        self.ends_with_event = false;
        // SAFETY: the command has made the event.
        let object = unsafe { Owned::new("clEnqueue", Some(made), (*functions_of(raw)).clReleaseEvent) }?;
        self.events.push(Arc::new(Event { object, enqueued }));
        self.ends_with_event = true;
        Ok(())
    }

    /// An event that ends after all commands so far. They are sent to the device, so any queue may wait for it.
    pub fn last_event(&mut self) -> Result<Arc<Event>> {
        if !self.ends_with_event {
            // SAFETY: there is no wait list.
            self.enqueue(true, |raw, event| unsafe { call!(raw, clEnqueueMarkerWithWaitList(raw, 0, null(), event)) })?;
        }
        self.flush()?;
        Ok(self.events.last().expect("the last command has an event").clone())
    }

    /// Gives the events since the last call, which end with the [`Self::last_event`], and where the timed ones start.
    pub fn end_run(&mut self) -> Result<(Vec<Arc<Event>>, Option<usize>)> {
        let last = self.last_event();
        self.ends_with_event = false;
        let run = (mem::take(&mut self.events), self.timed_from.take());
        last.map(|_| run)
    }

    /// Times the commands up to the end of the run. A queue that profiles is slower, so it is opened only now.
    pub fn start_timing(&mut self) -> Result<()> {
        if !self.profiles {
            let (profiling, earlier) = (open(self.context, true)?, self.last_event()?);
            (self.object, self.profiles) = (profiling, true);
            self.wait_for(&earlier)?;
        }
        (self.timed_from, self.ends_with_event) = (Some(self.events.len()), false);
        Ok(())
    }

    /// Goes on in a new queue, since OpenCL promises nothing of one in which a command has failed.
    pub fn renew(&mut self) -> Result<()> {
        // The last event tells how these commands have ended.
        _ = self.last_event().map(|event| event.wait());
        self.object = open(self.context, self.profiles)?;
        Ok(())
    }

    pub fn flush(&self) -> Result<()> {
        // SAFETY: the call takes only the queue.
        unsafe { call!(self.object.raw, clFlush(self.object.raw)) }
    }

    pub fn wait_for(&mut self, other: &Event) -> Result<()> {
        let other = &other.object.raw;
        // SAFETY: the list has one event.
        self.enqueue(false, |raw, event| unsafe { call!(raw, clEnqueueBarrierWithWaitList(raw, 1, other, event)) })
    }

    /// Copies one row.
    ///
    /// # Safety
    /// The bytes on the host must be valid until the command has ended.
    pub unsafe fn copy(&mut self, from: Rows<'_>, to: Rows<'_>, size: u64) -> Result<()> {
        let (source, target, size) = (from.start as usize, to.start as usize, size as usize);
        // SAFETY: the caller vouches for the host's bytes, and the driver checks those of a buffer.
        self.enqueue(false, |raw, event| unsafe {
            match (from.buffer, to.buffer) {
                (Some(Memory(from)), Some(Memory(to))) => {
                    call!(raw, clEnqueueCopyBuffer(raw, from.raw, to.raw, source, target, size, 0, null(), event))
                }
                (Some(Memory(from)), None) => {
                    call!(
                        raw,
                        clEnqueueReadBuffer(raw, from.raw, CL_FALSE, source, size, to.pointer(), 0, null(), event)
                    )
                }
                (None, Some(Memory(to))) => {
                    call!(
                        raw,
                        clEnqueueWriteBuffer(raw, to.raw, CL_FALSE, target, size, from.pointer(), 0, null(), event)
                    )
                }
                (None, None) => Err(NO_BUFFER),
            }
        })
    }

    /// Copies several rows. A slice pitch must be a multiple of its row pitch.
    ///
    /// # Safety
    /// As for [`Self::copy`].
    #[rustfmt::skip]
    pub unsafe fn copy_rectangle(&mut self, from: Rows<'_>, to: Rows<'_>, extent: Extent) -> Result<()> {
        let (source, source_row, source_slice) = from.rectangle(extent);
        let (target, target_row, target_slice) = to.rectangle(extent);
        let region = sizes(extent);
        let (source, target, region) = (source.as_ptr(), target.as_ptr(), region.as_ptr());
        // SAFETY: as in `copy`. The origins and the region have three numbers each.
        self.enqueue(false, |raw, event| unsafe {
            match (from.buffer, to.buffer) {
                (Some(Memory(from)), Some(Memory(to))) => call!(raw, clEnqueueCopyBufferRect(
                    raw, from.raw, to.raw, source, target, region,
                    source_row, source_slice, target_row, target_slice, 0, null(), event,
                )),
                (Some(Memory(from)), None) => call!(raw, clEnqueueReadBufferRect(
                    raw, from.raw, CL_FALSE, source, target, region,
                    source_row, source_slice, target_row, target_slice, to.pointer(), 0, null(), event,
                )),
                (None, Some(Memory(to))) => call!(raw, clEnqueueWriteBufferRect(
                    raw, to.raw, CL_FALSE, target, source, region,
                    target_row, target_slice, source_row, source_slice, from.pointer(), 0, null(), event,
                )),
                (None, None) => Err(NO_BUFFER),
            }
        })
    }

    pub fn fill(&mut self, buffer: &Memory, offset: u64, size: u64, pattern: &[u8]) -> Result<()> {
        let (buffer, offset, size, start) = (buffer.0.raw, offset as usize, size as usize, pattern.as_ptr().cast());
        // SAFETY: the pattern has this length, and the driver copies it.
        self.enqueue(false, |raw, event| unsafe {
            call!(raw, clEnqueueFillBuffer(raw, buffer, start, pattern.len(), offset, size, 0, null(), event))
        })
    }

    /// Copies all pixels of an image from or to a buffer, where they have no gaps.
    pub fn copy_image(&mut self, image: &Memory, pixels: Extent, packed: (&Memory, u64), to_image: bool) -> Result<()> {
        let (image, buffer, offset) = (image.0.raw, packed.0.0.raw, packed.1 as usize);
        let (origin, region) = ([0; 3], sizes(pixels));
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: the origin and the region have three numbers each.
        self.enqueue(true, |raw, event| unsafe {
            if to_image {
                call!(raw, clEnqueueCopyBufferToImage(raw, buffer, image, offset, origin, region, 0, null(), event))
            } else {
                call!(raw, clEnqueueCopyImageToBuffer(raw, image, buffer, origin, region, offset, 0, null(), event))
            }
        })
    }

    /// Copies one row, or one layer of a 1D array, to the same in another image.
    pub fn copy_row(&mut self, from: &Memory, to: &Memory, row: u64, width: u64) -> Result<()> {
        let (origin, region) = (sizes([0, row, 0]), sizes([width, 1, 1]));
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: the origin and the region have three numbers each.
        self.enqueue(false, |raw, event| unsafe {
            call!(raw, clEnqueueCopyImage(raw, from.0.raw, to.0.raw, origin, origin, region, 0, null(), event))
        })
    }

    /// # Safety
    /// The objects that the kernel's arguments name must be alive, and its accesses valid.
    pub unsafe fn launch(&mut self, kernel: &Kernel, range: &NdRange) -> Result<()> {
        let [offset, global, local] = [range.offset, range.global, range.local].map(sizes);
        let unless_zero = |sides: &[usize; 3]| if *sides == [0; 3] { null() } else { sides.as_ptr() };
        let (offset, global, local) = (unless_zero(&offset), global.as_ptr(), unless_zero(&local));
        let (kernel, dimensions) = (kernel.object.raw, range.dimensions.min(3));
        // SAFETY: each list has three numbers, and the caller vouches for the kernel.
        self.enqueue(false, |raw, event| unsafe {
            call!(raw, clEnqueueNDRangeKernel(raw, kernel, dimensions, offset, global, local, 0, null(), event))
        })
    }
}

/// The runtime copies within the host's memory by itself.
const NO_BUFFER: Refusal = Refusal { function: "clEnqueueCopyBuffer", code: CL_INVALID_MEM_OBJECT };

impl Event {
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the list has one event.
        unsafe { call!(self.object.raw, clWaitForEvents(1, &self.object.raw)) }
    }

    pub fn status(&self) -> cl_int {
        let (raw, name, mut status) = (self.object.raw, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_QUEUED);
        let place = (&raw mut status).cast();
        // SAFETY: the place has this size.
        let asked = unsafe { call!(raw, clGetEventInfo(raw, name, size_of::<cl_int>(), place, null_mut())) };
        asked.map_or_else(|refusal| refusal.code, |()| status)
    }
}

/// The queries of its profile.
impl Query for Event {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        // SAFETY: the caller vouches for the places.
        unsafe { call!(self.object.raw, clGetEventProfilingInfo(self.object.raw, name, room, place, size)) }
    }
}
