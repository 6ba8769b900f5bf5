//! Command queues as CUDA streams, their fences as CUDA events, and command buffers as CUDA graphs.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard};

use ferrocl_device::{Command, Fence, Graph, QueuePriority, Result, Stream};
use ferrocl_os::process::lock;

use crate::clock::{self, Anchor};
use crate::driver::{Checkpoint, CudaStream, Current, LazyCurrent, Replay};
use crate::gpu::Gpu;
use crate::program::GpuKernel;
use crate::versions::RecordedLaunch;
use crate::{copy, exit, fill};

/// Turns commands into calls on a CUDA stream, or into the nodes of a graph.
pub struct Encoder<'a> {
    pub gpu: &'static Gpu,
    pub cuda: &'a LazyCurrent,
    pub stream: &'a CudaStream,
    /// Present while the stream is making a graph. It takes the launches that may get better code later.
    pub recording: Option<&'a RefCell<Vec<RecordedLaunch>>>,
}

impl Encoder<'_> {
    pub fn current(&self) -> Result<&Current> {
        self.cuda.get()
    }

    /// # Safety
    /// All memory that the command names must be valid until the stream has done it.
    pub unsafe fn submit(&self, command: &Command<'_>) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe {
            match *command {
                Command::Copy { from, to, extent } => copy::submit(self, from.addressed(), to.addressed(), extent),
                Command::Fill { to, extent, pattern } => fill::submit(self, to.addressed(), extent, pattern),
                Command::Launch(ref launch) => GpuKernel::of(launch).submit(self, launch),
            }
        }
    }
}

/// A program that has released its last queue on a GPU may reset that GPU, so no background work may be using it then.
#[derive(Default)]
pub struct OpenStreams {
    count: AtomicUsize,
    in_use: RwLock<()>,
}

impl OpenStreams {
    /// Makes the last stream's end wait. None if it has ended.
    pub fn keep_open(&self) -> Option<RwLockReadGuard<'_, ()>> {
        let guard = self.in_use.read().unwrap_or_else(PoisonError::into_inner);
        (self.count.load(Ordering::SeqCst) > 0).then_some(guard)
    }
}

pub struct GpuStream {
    gpu: &'static Gpu,
    stream: CudaStream,
}

impl GpuStream {
    pub fn new(gpu: &'static Gpu, priority: QueuePriority) -> Result<Self> {
        exit::watch();
        let current = &gpu.enter()?;
        // CUDA has no priority below its default.
        let stream =
            if priority == QueuePriority::High { CudaStream::urgent(current) } else { CudaStream::new(current) }?;
        gpu.streams.count.fetch_add(1, Ordering::SeqCst);
        Ok(Self { gpu, stream })
    }

    fn enter(&self) -> Result<Current> {
        self.stream.context.enter()
    }

    fn record_graph(&self, commands: &[Command<'_>]) -> Result<Recorded> {
        let (cuda, on_quick_code) = (&LazyCurrent::new(self.stream.context), RefCell::default());
        let replay = CudaStream::record(cuda.get()?, |stream| {
            let encoder = Encoder { gpu: self.gpu, cuda, stream, recording: Some(&on_quick_code) };
            // SAFETY: nothing runs while the stream records.
            commands.iter().try_for_each(|command| unsafe { encoder.submit(command) })
        })?;
        Ok(Recorded { replay, on_quick_code: on_quick_code.into_inner() })
    }
}

impl Drop for GpuStream {
    fn drop(&mut self) {
        if self.gpu.streams.count.fetch_sub(1, Ordering::SeqCst) == 1 && !self.stream.context.is_gone() {
            drop(self.gpu.streams.in_use.write());
        }
    }
}

impl Stream for GpuStream {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        let cuda = &LazyCurrent::new(self.stream.context);
        let encoder = Encoder { gpu: self.gpu, cuda, stream: &self.stream, recording: None };
        // SAFETY: by the caller's promise.
        unsafe { encoder.submit(command) }
    }

    fn prefetch(&mut self, bytes: Range<u64>, to_host: bool) {
        let target = (!to_host).then_some(&self.gpu.cuda_device);
        // If this fails, the pages still move when they are touched.
        _ = self
            .enter()
            .and_then(|current| self.stream.prefetch(&current, bytes.start, bytes.end - bytes.start, target));
    }

    fn flush(&mut self) {
        self.stream.flush();
    }

    fn fence(&mut self, timed: bool) -> Result<Arc<dyn Fence>> {
        let current = &self.enter()?;
        let anchor = if timed { Some(clock::anchor(self.gpu)?) } else { None };
        Ok(Arc::new(GpuFence { checkpoint: self.stream.checkpoint(current, timed)?, anchor, outcome: OnceLock::new() }))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let fence: &GpuFence = (fence as &dyn Any).downcast_ref().expect("the fence is of this device");
        self.stream.wait_for(&self.enter()?, &fence.checkpoint.event)
    }

    fn record(&mut self, commands: &[Command<'_>]) -> Result<Option<Box<dyn Graph>>> {
        let needs_host = |command: &Command<'_>| match command {
            Command::Copy { from, to, .. } => from.is_on_host() || to.is_on_host(),
            Command::Fill { to, .. } => to.is_on_host(),
            Command::Launch(launch) => !launch.kernel.suits_stream(),
        };
        if commands.len() < 2 || commands.iter().any(needs_host) {
            return Ok(None);
        }
        Ok(Some(Box::new(GpuGraph(Mutex::new(self.record_graph(commands)?)))))
    }
}

struct GpuFence {
    checkpoint: Checkpoint,
    anchor: Option<Arc<Anchor>>,
    /// Many commands share a fence, and each call of the driver holds up the thread that submits.
    outcome: OnceLock<Result<()>>,
}

impl Fence for GpuFence {
    fn wait(&self) -> Result<()> {
        if let Some(outcome) = self.outcome.get() {
            return outcome.clone();
        }
        let outcome = self.checkpoint.wait(&self.checkpoint.event.context.enter()?);
        self.outcome.get_or_init(|| outcome).clone()
    }

    fn time(&self) -> u64 {
        let event = &self.checkpoint.event;
        let stamp = |anchor: &Arc<Anchor>| anchor.time_of(&event.context.enter().ok()?, event).ok();
        self.anchor.as_ref().and_then(stamp).unwrap_or_else(ferrocl_os::clock::now)
    }
}

/// A command buffer's graph. Its replays count towards better code, and it is recorded anew when that has come.
struct GpuGraph(Mutex<Recorded>);

struct Recorded {
    replay: Replay,
    on_quick_code: Vec<RecordedLaunch>,
}

impl Graph for GpuGraph {
    unsafe fn replay<'a>(&self, stream: &mut dyn Stream, commands: &dyn Fn() -> Vec<Command<'a>>) -> Result<()> {
        let stream: &GpuStream = (stream as &dyn Any).downcast_ref().expect("the stream is of this device");
        let recorded = &mut *lock(&self.0);
        recorded.on_quick_code.retain(RecordedLaunch::charge);
        if recorded.on_quick_code.iter().any(RecordedLaunch::has_better_code) {
            match stream.record_graph(&commands()) {
                Ok(better) => *recorded = better,
                // The old graph gives the same results.
                Err(_) => recorded.on_quick_code.clear(),
            }
        }
        // SAFETY: by the caller's promise.
        unsafe { stream.stream.replay(&stream.enter()?, &mut recorded.replay) }
    }
}
