//! Command queues as streams of *batches*.
//!
//! A submission costs as much as recording dozens of commands. So commands gather in a batch, which is a command buffer
//! that signals the next value of the stream's timeline semaphore. A fence is such a value, and costs no call of the
//! driver: whoever waits for it first sends the batch. [`recorder`] tells when else a batch is sent.

mod batch;
mod clock;
mod encoder;
mod fence;
mod hazards;
mod recorder;
mod timeline;

use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

pub use clock::Stamp;
pub use encoder::Encoder;
use ferrocl_device::{Command, Fence, Graph, Result, Stream};
use ferrocl_os::exit;
use ferrocl_os::process::lock;
pub use hazards::{Access, Stage};
pub use recorder::Recorder;

use self::batch::Batch;
use self::clock::Clock;
use self::fence::VulkanFence;
use self::recorder::Shared;
use self::timeline::Timeline;
use crate::driver::Logical;
use crate::graph::VulkanGraph;
use crate::program::VulkanKernel;
use crate::transfer;

/// What the streams of one device share, or leave to each other since it is slow to make.
#[derive(Default)]
pub struct Spares {
    streams: Mutex<Vec<VulkanStream>>,
    batches: Mutex<Vec<Batch>>,
    timelines: Mutex<Vec<&'static Timeline>>,
    clock: Mutex<Clock>,
    opened_streams: AtomicUsize,
}

pub struct VulkanStream(Arc<Shared>);

impl VulkanStream {
    /// Streams take turns at the queues after the first, which is for [`Self::do_now`].
    pub fn new(logical: &'static Logical) -> Result<Self> {
        exit::watch();
        let (turn, others) = (logical.spares.opened_streams.fetch_add(1, Ordering::Relaxed), logical.queues.len() - 1);
        Ok(Self(Shared::new(logical, turn.checked_rem(others).map_or(0, |index| index + 1))?))
    }

    /// Gives `submit` a stream of its own, and waits for all that it sent there.
    pub fn do_now<T>(logical: &'static Logical, submit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let entered = logical.enter()?;
        let spare = lock(&logical.spares.streams).pop();
        let mut stream = spare.map_or_else(|| Shared::new(logical, 0).map(Self), Ok)?;
        drop(entered);
        let result = submit(&mut stream);
        let finished = stream.fence(false)?.wait();
        lock(&logical.spares.streams).push(stream);
        finished.and(result)
    }

    pub fn recorder(&self) -> Result<Recorder<'_>> {
        self.0.recorder()
    }

    /// Adds one command that takes about so many nanoseconds.
    pub fn encode(&self, nanoseconds: u64, encode: impl FnOnce(&mut Encoder) -> Result<()>) -> Result<()> {
        let mut recorder = self.recorder()?;
        encode(recorder.encoder()?)?;
        recorder.end_command(nanoseconds)
    }
}

impl Stream for VulkanStream {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe {
            match command {
                Command::Launch(launch) => VulkanKernel::of(launch).submit(self, launch, 0),
                _ => self.encode(transfer::expected_time(command), |encoder| transfer::encode(encoder, command)),
            }
        }
    }

    fn flush(&mut self) {
        if let Ok(mut recorder) = self.recorder() {
            recorder.send();
        }
    }

    fn fence(&mut self, timed: bool) -> Result<Arc<dyn Fence>> {
        let point = self.recorder()?.fence(timed)?;
        Ok(Arc::new(VulkanFence { stream: self.0.clone(), point }))
    }

    fn start_timing(&mut self) -> Result<Arc<dyn Fence>> {
        let point = self.recorder()?.start_timing();
        Ok(Arc::new(VulkanFence { stream: self.0.clone(), point }))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let fence: &VulkanFence = (fence as &dyn Any).downcast_ref().expect("the fence is of this device");
        if Arc::ptr_eq(&fence.stream, &self.0) {
            return Ok(());
        }
        // Streams share queues, where a wait that came before its signal would block that for ever.
        let value = fence.stream.send_through(fence.point.batch)?;
        self.recorder()?.wait_for(fence.stream.timeline, value);
        Ok(())
    }

    fn record(&mut self, commands: &[Command<'_>]) -> Result<Option<Box<dyn Graph>>> {
        Ok((commands.len() > 1).then(|| Box::new(VulkanGraph::new(self.0.logical)) as _))
    }
}
