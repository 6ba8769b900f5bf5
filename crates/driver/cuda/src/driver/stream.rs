//! Where commands go: a CUDA stream, or a graph that records them.

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use ferrocl_device::{AddressedPlace, Error, Extent, Result};
use ferrocl_os::process::lock;

use super::api::{self, BoxCopy, CopyEnd, Handle, MemsetNode, fetch};
use super::graph::{Graph, Replay};
use super::graph_batch::GraphBatch;
use super::launch::{KernelLaunch, Parameters};
use super::trap::TrapFlag;
use super::{Context, CudaDevice, Current, Event, LazyCurrent};

const CU_STREAM_NON_BLOCKING: u32 = 1;

/// One that records stands for a stream under capture: it takes the same calls, and adds nodes to a graph.
pub struct CudaStream {
    pub context: &'static Context,
    target: Target,
}

enum Target {
    Stream(LiveStream),
    Graph(Mutex<Graph>),
}

struct LiveStream {
    handle: Handle,
    batch: Mutex<GraphBatch>,
    trap_flag: Mutex<Option<TrapFlag>>,
}

/// A point in a stream, with the outcome of the launches since the checkpoint before it.
pub struct Checkpoint {
    pub event: Event,
    trap_flag: Option<TrapFlag>,
    refusal: Option<Error>,
}

impl Checkpoint {
    pub fn wait(&self, current: &Current) -> Result<()> {
        self.event.wait(current)?;
        if let Some(flag) = &self.trap_flag {
            flag.check(current)?;
        }
        self.refusal.clone().map_or(Ok(()), Err)
    }
}

impl CudaStream {
    pub fn new(current: &Current) -> Result<Self> {
        // SAFETY: a context is current.
        let handle = fetch(|stream| unsafe { api::cuStreamCreate(stream, CU_STREAM_NON_BLOCKING) })?;
        Ok(Self::owning(current, handle))
    }

    /// One whose blocks are started before those of other streams.
    pub fn urgent(current: &Current) -> Result<Self> {
        // SAFETY: a context is current.
        let greatest = fetch(|greatest| unsafe { api::cuCtxGetStreamPriorityRange(&mut 0, greatest) })?;
        // SAFETY: as above.
        let handle = fetch(|made| unsafe { api::cuStreamCreateWithPriority(made, CU_STREAM_NON_BLOCKING, greatest) })?;
        Ok(Self::owning(current, handle))
    }

    fn owning(current: &Current, handle: Handle) -> Self {
        let stream = LiveStream { handle, batch: Mutex::default(), trap_flag: Mutex::default() };
        Self { context: current.context, target: Target::Stream(stream) }
    }

    /// Records what `submit` sends to the stream that it is given. That takes launches that cannot trap, and copies and
    /// fills within the GPU's memory.
    pub fn record(current: &Current, submit: impl FnOnce(&Self) -> Result<()>) -> Result<Replay> {
        let stream = Self { context: current.context, target: Target::Graph(Graph::new(current)?.into()) };
        submit(&stream)?;
        let Target::Graph(graph) = &stream.target else { unreachable!("the stream was made with a graph") };
        lock(graph).instantiate(current)
    }

    fn live(&self) -> Result<&LiveStream> {
        match &self.target {
            Target::Stream(stream) => Ok(stream),
            Target::Graph(_) => Err(Error::OutOfResources("a graph cannot hold the command".into())),
        }
    }

    /// The stream, once it has all launches so far.
    fn handle(&self, current: &Current) -> Result<Handle> {
        let stream = self.live()?;
        lock(&stream.batch).end(current, stream.handle)?;
        Ok(stream.handle)
    }

    /// A launch that `may_wait` can be held back until the stream is flushed or given anything else, such as an event.
    ///
    /// # Safety
    /// As for [`KernelLaunch::send`].
    pub(super) unsafe fn launch(
        &self,
        current: &LazyCurrent,
        launch: KernelLaunch,
        parameters: Parameters<'_>,
        may_wait: bool,
    ) -> Result<()> {
        self.context.launches.fetch_add(1, Ordering::Relaxed);
        // SAFETY: by the caller's promise. Nobody can know that the launch is done before an event ends the batch.
        unsafe {
            match &self.target {
                Target::Stream(it) => lock(&it.batch).launch(current, it.handle, launch, parameters, may_wait),
                Target::Graph(graph) => lock(graph).add_launch(current.get()?, &launch, parameters),
            }
        }
    }

    pub(super) fn is_recording(&self) -> bool {
        matches!(self.target, Target::Graph(_))
    }

    /// Sends the launches that were held back. The next checkpoint tells if one is refused.
    pub fn flush(&self) {
        let Ok(stream) = self.live() else { return };
        let mut batch = lock(&stream.batch);
        if batch.is_holding()
            && let Ok(current) = self.context.enter()
        {
            _ = batch.flush(&current, stream.handle);
        }
    }

    /// The address of the flag that the next checkpoint will look at.
    pub fn trap_flag(&self, current: &Current, kernel: &str) -> Result<u64> {
        let mut flag = lock(&self.live()?.trap_flag);
        let flag = match &mut *flag {
            Some(flag) => flag,
            None => flag.insert(TrapFlag::new(current)?),
        };
        Ok(flag.address_for(kernel))
    }

    /// Host memory that is not pinned has been read or written when this returns.
    ///
    /// # Safety
    /// Both ranges must be valid until the copy has been made.
    pub unsafe fn copy(&self, current: &Current, from: u64, to: u64, bytes: u64) -> Result<()> {
        let row = |address| AddressedPlace { address, row_pitch: bytes, slice_pitch: 0, on_host: false };
        // SAFETY: by the caller's promise.
        unsafe {
            if self.is_recording() {
                return self.copy_box(current, row(from), row(to), [bytes, 1, 1]);
            }
            api::cuMemcpyAsync(to, from, bytes, self.handle(current)?).check()
        }
    }

    /// # Safety
    /// As for [`CudaStream::copy`]. Each slice pitch must be a multiple of its row pitch, which is no less than a row.
    pub unsafe fn copy_box(
        &self,
        current: &Current,
        from: AddressedPlace,
        to: AddressedPlace,
        extent: Extent,
    ) -> Result<()> {
        const CU_MEMORYTYPE_HOST: u32 = 1;
        const CU_MEMORYTYPE_DEVICE: u32 = 2;
        let end = |place: AddressedPlace| CopyEnd {
            memory_type: if place.on_host { CU_MEMORYTYPE_HOST } else { CU_MEMORYTYPE_DEVICE },
            host: place.address,
            device: place.address,
            pitch: place.row_pitch,
            rows: if extent[2] > 1 { place.slice_pitch / place.row_pitch } else { extent[1] },
            ..Default::default()
        };
        let copy = BoxCopy { from: end(from), to: end(to), extent };
        if let Target::Graph(graph) = &self.target {
            return lock(graph).add_copy(current, &copy);
        }
        // SAFETY: by the caller's promise.
        unsafe { api::cuMemcpy3DAsync_v2(&copy, self.handle(current)?) }.check()
    }

    /// # Safety
    /// The range must be valid until it has been set.
    pub unsafe fn set_bytes(&self, current: &Current, to: u64, value: u8, count: u64) -> Result<()> {
        if let Target::Graph(graph) = &self.target {
            return lock(graph).add_memset(current, &MemsetNode::row(to, value.into(), 1, count));
        }
        // SAFETY: by the caller's promise.
        unsafe { api::cuMemsetD8Async(to, value, count, self.handle(current)?) }.check()
    }

    /// # Safety
    /// The range must be aligned, and valid until it has been set.
    pub unsafe fn set_words(&self, current: &Current, to: u64, value: u32, count: u64) -> Result<()> {
        if let Target::Graph(graph) = &self.target {
            return lock(graph).add_memset(current, &MemsetNode::row(to, value, 4, count));
        }
        // SAFETY: by the caller's promise.
        unsafe { api::cuMemsetD32Async(to, value, count, self.handle(current)?) }.check()
    }

    /// Moves pages of managed memory to a GPU, or else to the host.
    pub fn prefetch(&self, current: &Current, address: u64, bytes: u64, to: Option<&CudaDevice>) -> Result<()> {
        const CU_DEVICE_CPU: i32 = -1;
        let device = to.map_or(CU_DEVICE_CPU, |device| device.device);
        // SAFETY: the call changes no content, and the driver checks the range.
        unsafe { api::cuMemPrefetchAsync(address, bytes, device, self.handle(current)?) }.check()
    }

    pub fn record_event(&self, current: &Current, timed: bool) -> Result<Event> {
        Event::record(current, self.handle(current)?, timed)
    }

    /// After a refused launch, this lets the stream go on.
    pub fn checkpoint(&self, current: &Current, timed: bool) -> Result<Checkpoint> {
        let stream = self.live()?;
        let mut batch = lock(&stream.batch);
        let refusal = batch.end(current, stream.handle).err().and_then(|_| batch.take_refusal());
        let event = Event::record(current, stream.handle, timed)?;
        Ok(Checkpoint { event, trap_flag: lock(&stream.trap_flag).take(), refusal })
    }

    /// Waits for all commands so far, and leaves their outcome to the next checkpoint.
    pub fn finish(&self, current: &Current) -> Result<()> {
        self.record_event(current, false)?.wait(current)
    }

    pub fn wait_for(&self, current: &Current, event: &Event) -> Result<()> {
        event.context.check()?;
        // SAFETY: both handles are live.
        unsafe { api::cuStreamWaitEvent(self.handle(current)?, event.handle, 0) }.check()
    }

    /// # Safety
    /// All that the recorded work names must be valid until it is done.
    pub unsafe fn replay(&self, current: &Current, replay: &mut Replay) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { replay.send(current, self.handle(current)?) }
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        if let Target::Stream(stream) = &self.target {
            // SAFETY: the stream is this value's own.
            self.context.release(|| unsafe { api::cuStreamDestroy_v2(stream.handle) });
        }
    }
}
