//! Gives one lane's work to its device, through a stream if that has any, and answers the lane's fences.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::{mem, slice};

use ferrocl_device::{Addressing, Command, Device, Error, Fence, Location, Place, QueuePriority, Result, Stream};
use ferrocl_os::clock;

use super::lane::Work;
use super::objects::Region;
use super::shared::Shared;
use crate::layout::Part;
use crate::protocol::{Answer, Id, PIECE_BYTES, Reply};

/// How much of a read is fetched from the device at a time.
const STAGE_BYTES: u64 = 4 << 20;

pub struct Engine {
    device: Arc<dyn Device>,
    priority: QueuePriority,
    pub units: Range<u32>,
    /// Opened for the first work. The inner one is absent if the device has no streams.
    stream: Option<Option<Box<dyn Stream>>>,
    /// Whether the stream has been given work since its last fence, and since its last flush.
    is_unfenced: bool,
    is_unflushed: bool,
    segment: Segment,
    unsettled: VecDeque<Fenced>,
}

/// The steps between two of the client's fences. After a failure, the rest of them are skipped.
#[derive(Default)]
struct Segment {
    failure: Option<Error>,
    start: Start,
    /// What the stream has been given.
    kept: Vec<Work>,
}

#[derive(Default)]
enum Start {
    #[default]
    Unwanted,
    /// The next command is to be timed.
    Wanted,
    At(u64),
    AtFence(Arc<dyn Fence>),
}

/// A fence that has not been answered.
struct Fenced {
    id: Id,
    timed: bool,
    /// Absent if the device had finished.
    fence: Option<Result<Arc<dyn Fence>>>,
    segment: Segment,
}

impl Fenced {
    fn wait(self) -> Result<Answer> {
        let fence = self.fence.transpose()?;
        let reached = fence.as_ref().map_or(Ok(()), |fence| fence.wait());
        self.segment.failure.map_or(reached, Err)?;
        if !self.timed {
            return Ok(Answer::Reached(None));
        }
        let end = fence.map_or_else(clock::now, |fence| fence.time());
        let start = match self.segment.start {
            Start::Unwanted | Start::Wanted => end,
            Start::At(time) => time,
            Start::AtFence(fence) => fence.wait().map(|()| fence.time())?,
        };
        Ok(Answer::Reached(Some([start.min(end), end])))
    }
}

impl Engine {
    pub fn new(device: Arc<dyn Device>, priority: QueuePriority) -> Self {
        let (units, segment, unsettled) = (0..device.description().compute_units, Segment::default(), VecDeque::new());
        Self { device, priority, units, stream: None, is_unfenced: false, is_unflushed: false, segment, unsettled }
    }

    pub fn failure(&self) -> Option<&Error> {
        self.segment.failure.as_ref()
    }

    /// Does a part of the segment, unless an earlier one has failed.
    fn attempt<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        if self.failure().is_some() {
            return None;
        }
        part(self).map_err(|error| self.segment.failure = Some(error)).ok()
    }

    fn open_stream(&mut self) -> Option<&mut dyn Stream> {
        self.stream.as_mut()?.as_deref_mut()
    }

    pub fn start_timing(&mut self) {
        self.segment.start = Start::Wanted;
    }

    pub fn perform(&mut self, mut work: Work, shared: &Shared) {
        // Earlier answers must not wait for the end of this.
        shared.outbox.flush_soon();
        // SAFETY: the work keeps its memory, and is itself kept for as long as the stream may have it.
        self.attempt(|engine| unsafe {
            match &mut work {
                Work::Launch(launch) => launch.lend(shared, |launch| engine.submit(&Command::Launch(launch), shared)),
                Work::Copy { from, to } => {
                    let copy =
                        Command::Copy { from: from.place(shared)?, to: to.place(shared)?, extent: to.layout.extent };
                    engine.submit(&copy, shared)
                }
                Work::Fill { to, pattern } => {
                    engine.submit(&Command::Fill { to: to.place(shared)?, extent: to.layout.extent, pattern }, shared)
                }
            }
        });
        if self.is_unfenced {
            self.segment.kept.push(work);
        }
    }

    /// # Safety
    /// As for [`Stream::submit`].
    unsafe fn submit(&mut self, command: &Command<'_>, shared: &Shared) -> Result<()> {
        let is_timed = matches!(self.segment.start, Start::Wanted);
        let mut suits_stream = true;
        if let Command::Launch(launch) = command {
            suits_stream = launch.kernel.suits_stream();
            if is_timed {
                // SAFETY: by the caller's promise.
                unsafe { launch.kernel.prepare(launch) }?;
            }
        }
        if self.stream.is_none() {
            self.stream = Some(self.device.open_stream(self.priority)?);
        }
        let Some(Some(stream)) = self.stream.as_mut().filter(|_| suits_stream) else {
            self.begin_on_host(shared)?;
            // SAFETY: by the caller's promise.
            return unsafe { self.device.run(command, self.units.clone()) };
        };
        (self.is_unfenced, self.is_unflushed) = (true, true);
        if is_timed {
            self.segment.start = Start::AtFence(stream.start_timing()?);
        }
        // SAFETY: by the caller's promise.
        unsafe { stream.submit(command) }
    }

    /// Waits for the stream, before something that this thread does itself.
    fn begin_on_host(&mut self, shared: &Shared) -> Result<()> {
        while self.settle_one(shared) {}
        shared.outbox.flush_soon();
        self.finish_stream()?;
        if let Start::Wanted = self.segment.start {
            self.segment.start = Start::At(clock::now());
        }
        Ok(())
    }

    fn finish_stream(&mut self) -> Result<()> {
        let was_unfenced = mem::take(&mut self.is_unfenced);
        let Some(stream) = self.open_stream().filter(|_| was_unfenced) else { return Ok(()) };
        let outcome = stream.fence(false)?.wait();
        self.segment.kept.clear();
        outcome
    }

    /// Gives the region's address, if it is one run of the host's memory and nothing has failed.
    pub fn begin_transfer(&mut self, region: &Region, shared: &Shared) -> Option<u64> {
        let is_direct = self.device.description().memory.addressing == Addressing::Host && region.layout.is_packed();
        let resource =
            self.attempt(|engine| engine.begin_on_host(shared).and_then(|()| region.memory.resource(shared)))?;
        is_direct.then(|| resource.known_address() + region.offset)
    }

    /// Copies between a piece of the region and its packed bytes at `address`.
    ///
    /// # Safety
    /// Those bytes must be valid for the copy, and the piece must lie in the region.
    unsafe fn stage(
        &self,
        region: &Region,
        piece: Range<u64>,
        address: u64,
        is_write: bool,
        shared: &Shared,
    ) -> Result<()> {
        let whole = region.place(shared)?;
        region.layout.parts(piece).try_for_each(|Part { offset, packed_offset, extent }| {
            let own = Place { start: whole.start.after(offset), ..whole };
            let start = Location::Host(address + packed_offset);
            let packed = Place { start, row_pitch: extent[0], slice_pitch: extent[0] * extent[1] };
            let (from, to) = if is_write { (packed, own) } else { (own, packed) };
            // SAFETY: by the caller's promise.
            unsafe { self.device.run(&Command::Copy { from, to, extent }, self.units.clone()) }
        })
    }

    /// The piece must lie in the region.
    pub fn write(&mut self, to: &Region, position: u64, bytes: &[u8], shared: &Shared) {
        let piece = position..position + bytes.len() as u64;
        // SAFETY: the bytes are only read, and the upload has checked the piece.
        self.attempt(|engine| unsafe { engine.stage(to, piece, bytes.as_ptr() as u64, true, shared) });
    }

    pub fn read(&mut self, transfer: Id, from: &Region, shared: &Shared) {
        let size = from.layout.bytes();
        let send = |bytes: &[u8]| {
            bytes.chunks(PIECE_BYTES as usize).for_each(|piece| shared.outbox.push(&Reply::Data(transfer), piece));
        };
        if let Some(address) = self.begin_transfer(from, shared) {
            // SAFETY: the region lies there, and keeps its memory.
            return send(unsafe { slice::from_raw_parts(address as *const u8, size as usize) });
        }
        self.attempt(|engine| {
            let mut staged = vec![0_u8; size.min(STAGE_BYTES) as usize];
            for start in (0..size).step_by(STAGE_BYTES as usize) {
                staged.truncate((size - start) as usize);
                let piece = start..start + staged.len() as u64;
                // SAFETY: `staged` is as long as the piece.
                unsafe { engine.stage(from, piece, staged.as_mut_ptr() as u64, false, shared) }?;
                send(&staged);
            }
            Ok(())
        });
    }

    pub fn fence(&mut self, id: Id, timed: bool, shared: &Shared) {
        let is_busy = mem::take(&mut self.is_unfenced) || !self.unsettled.is_empty();
        let fence = self.open_stream().filter(|_| is_busy).map(|stream| stream.fence(timed));
        self.unsettled.push_back(Fenced { id, timed, fence, segment: mem::take(&mut self.segment) });
        if !is_busy {
            self.settle_one(shared);
        }
    }

    pub fn flush(&mut self) {
        if mem::take(&mut self.is_unflushed)
            && let Some(stream) = self.open_stream()
        {
            stream.flush();
        }
    }

    /// Waits for the oldest fence and answers it, if there is one.
    pub fn settle_one(&mut self, shared: &Shared) -> bool {
        let Some(fenced) = self.unsettled.pop_front() else { return false };
        if fenced.fence.is_some() {
            shared.outbox.flush_soon();
        }
        shared.reach(fenced.id, fenced.wait());
        true
    }
}

impl Drop for Engine {
    /// A client may release a lane with no fence after its last work.
    fn drop(&mut self) {
        _ = self.finish_stream();
    }
}
