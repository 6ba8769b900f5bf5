//! Streams and fences.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ferrocl_device::{Command, Error, Fence, Result, Stream};
use ferrocl_os::{clock, process};
use opencl_sys::CL_COMPLETE;

use crate::device::Wrapped;
use crate::driver::{Event, Queue};
use crate::{kernel, transfer};

pub struct WrappedStream {
    device: &'static Wrapped,
    queue: Queue,
    /// Set by a fence that finds a failure.
    has_failed: Arc<AtomicBool>,
    /// The start of the commands that are being timed.
    start: Option<Arc<Start>>,
}

/// The fence before timed commands. The one after them gives it its time.
#[derive(Default)]
struct Start(OnceLock<u64>);

/// The fence after a run of commands.
struct End {
    device: &'static Wrapped,
    /// Never empty. The last ends after all of the commands.
    events: Vec<Arc<Event>>,
    /// The fence before the timed commands, and the place of their first event.
    timed: Option<(Arc<Start>, usize)>,
    has_failed: Arc<AtomicBool>,
    /// With the time of the end.
    outcome: OnceLock<Result<u64>>,
}

impl WrappedStream {
    pub fn open(device: &'static Wrapped) -> Result<Self> {
        let (_hold, context) = (device.enter()?, device.context()?);
        // Some drivers start a thread for each queue.
        let queue = process::as_own_threads(|| Queue::new(context)).map_err(|error| device.diagnose(error.into()))?;
        Ok(Self { device, queue, has_failed: Arc::default(), start: None })
    }

    fn with_queue<T>(&mut self, work: impl FnOnce(&mut Queue) -> Result<T>) -> Result<T> {
        let _hold = self.device.enter()?;
        let renewed = if self.has_failed.swap(false, Ordering::Relaxed) { self.queue.renew() } else { Ok(()) };
        renewed.map_err(Error::from).and_then(|()| work(&mut self.queue)).map_err(|error| self.device.diagnose(error))
    }
}

impl Stream for WrappedStream {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        self.with_queue(|queue| match command {
            // SAFETY: the caller keeps the memory valid until a later fence.
            Command::Copy { from, to, extent } => unsafe { transfer::copy(queue, from, to, *extent) },
            Command::Fill { to, extent, pattern } => transfer::fill(queue, to, *extent, pattern),
            // SAFETY: as above.
            Command::Launch(launch) => unsafe { kernel::launch(queue, launch) },
        })
    }

    fn takes_host_memory(&self) -> bool {
        true
    }

    fn flush(&mut self) {
        // The next fence flushes too, and tells if that fails.
        _ = self.with_queue(|queue| Ok(queue.flush()?));
    }

    fn fence(&mut self, timed: bool) -> Result<Arc<dyn Fence>> {
        if timed && self.start.is_none() {
            self.start_timing()?;
        }
        let start = self.start.take();
        let (events, timed_from) = self.with_queue(|queue| Ok(queue.end_run()?))?;
        let (device, has_failed) = (self.device, self.has_failed.clone());
        Ok(Arc::new(End { device, events, timed: start.zip(timed_from), has_failed, outcome: OnceLock::new() }))
    }

    fn start_timing(&mut self) -> Result<Arc<dyn Fence>> {
        self.with_queue(|queue| Ok(queue.start_timing()?))?;
        Ok(self.start.insert(Arc::default()).clone())
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let end: &End = (fence as &dyn Any).downcast_ref().expect("the fence follows a command of this device");
        self.with_queue(|queue| Ok(queue.wait_for(end.last())?))
    }
}

impl End {
    fn last(&self) -> &Event {
        &self.events[self.events.len() - 1]
    }

    fn reach(&self) -> Result<u64> {
        // An exit does not wait for a kernel.
        let waited = self.last().wait();
        let _hold = self.device.enter()?;
        let failed = self.events.iter().map(|event| event.status()).find(|&status| status < CL_COMPLETE);
        let cause = failed.map(|status| format!("a command of the wrapped driver ended with error {status}"));
        if let Some(cause) = cause.or(waited.err().map(String::from)) {
            self.has_failed.store(true, Ordering::Relaxed);
            return Err(self.device.diagnose(Error::Fault(cause)));
        }
        let Some((start, first)) = &self.timed else { return Ok(0) };
        let [started, ended] = self.device.clock.span(&self.events[*first], self.last());
        start.0.get_or_init(|| started);
        Ok(ended)
    }
}

impl Fence for End {
    fn wait(&self) -> Result<()> {
        if self.outcome.get().is_none() {
            drop(self.device.enter()?);
        }
        self.outcome.get_or_init(|| self.reach()).clone().map(drop)
    }

    fn time(&self) -> u64 {
        self.outcome.get().and_then(|outcome| outcome.clone().ok()).unwrap_or_else(clock::now)
    }
}

impl Fence for Start {
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn time(&self) -> u64 {
        self.0.get().copied().unwrap_or_else(clock::now)
    }
}
