//! Command queues as CUDA streams, their marks as CUDA events, and command buffers as CUDA graphs.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_device::process::lock;
use ferrocl_device::{Command, Graph, Mark, Result, Stream};

use crate::clock::{self, Anchor};
use crate::driver::{Current, Event, Queue, Replay};
use crate::gpu::Gpu;
use crate::program::GpuKernel;
use crate::{copy, fill};

/// Where commands are being sent.
pub struct Work<'a> {
    pub gpu: &'static Gpu,
    pub current: &'a Current,
    pub queue: &'a Queue,
    /// The queue is making a graph.
    pub recording: bool,
}

impl Work<'_> {
    /// # Safety
    /// All memory that the command names must be valid until the queue has done it.
    pub unsafe fn submit(&self, command: &Command<'_>) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe {
            match *command {
                Command::Copy { from, to, extent } => copy::submit(self, from, to, extent),
                Command::Fill { to, extent, pattern } => fill::submit(self, to, extent, pattern),
                Command::Launch(ref launch) => GpuKernel::of(launch).submit(self, launch),
            }
        }
    }
}

pub struct GpuStream {
    gpu: &'static Gpu,
    queue: Queue,
}

impl GpuStream {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self { gpu, queue: Queue::new(&gpu.enter()?)? })
    }
}

impl Stream for GpuStream {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        let work = Work { gpu: self.gpu, current: &self.gpu.enter()?, queue: &self.queue, recording: false };
        // SAFETY: by the caller's promise.
        unsafe { work.submit(command) }
    }

    fn mark(&mut self, timed: bool) -> Result<Arc<dyn Mark>> {
        let anchor = timed.then(|| clock::anchor(self.gpu)).transpose()?;
        Ok(Arc::new(GpuMark {
            gpu: self.gpu,
            event: self.queue.mark(&self.gpu.enter()?, timed)?,
            anchor,
            reached: OnceLock::new(),
        }))
    }

    fn wait_for(&mut self, mark: &dyn Mark) -> Result<()> {
        let mark: &GpuMark = (mark as &dyn Any).downcast_ref().expect("the mark is of this device");
        self.queue.wait_for(&self.gpu.enter()?, &mark.event)
    }

    fn record(&mut self, commands: &[Command<'_>]) -> Result<Option<Box<dyn Graph>>> {
        let needs_host = |command: &Command<'_>| match command {
            Command::Copy { from, to, .. } => from.on_host || to.on_host,
            Command::Fill { to, .. } => to.on_host,
            Command::Launch(launch) => GpuKernel::of(launch).prints(),
        };
        if commands.len() < 2 || commands.iter().any(needs_host) {
            return Ok(None);
        }
        let current = &self.gpu.enter()?;
        let work = Work { gpu: self.gpu, current, queue: &Queue::new(current)?, recording: true };
        // SAFETY: nothing runs while the queue records.
        let submit = || commands.iter().try_for_each(|command| unsafe { work.submit(command) });
        Ok(Some(Box::new(GpuGraph(Mutex::new(work.queue.capture(current, submit)?)))))
    }
}

struct GpuMark {
    gpu: &'static Gpu,
    event: Event,
    anchor: Option<Arc<Anchor>>,
    /// Many commands share a mark, and each call of the driver holds up the thread that submits.
    reached: OnceLock<()>,
}

impl Mark for GpuMark {
    fn wait(&self) -> Result<()> {
        if self.reached.get().is_none() {
            self.event.wait(&self.gpu.enter()?)?;
            self.reached.get_or_init(|| ());
        }
        Ok(())
    }

    fn time(&self) -> u64 {
        let stamp = |anchor: &Arc<Anchor>| anchor.time_of(&self.gpu.enter().ok()?, &self.event).ok();
        self.anchor.as_ref().and_then(stamp).unwrap_or_else(ferrocl_device::clock::now)
    }
}

struct GpuGraph(Mutex<Replay>);

impl Graph for GpuGraph {
    unsafe fn replay(&self, stream: &mut dyn Stream) -> Result<()> {
        let stream: &GpuStream = (stream as &dyn Any).downcast_ref().expect("the stream is of this device");
        // SAFETY: by the caller's promise.
        unsafe { stream.queue.replay(&stream.gpu.enter()?, &mut lock(&self.0)) }
    }
}
