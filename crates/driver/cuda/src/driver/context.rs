//! A GPU's primary context, which a host program that uses CUDA shares with us, and may reset.

use std::cell::OnceCell;
use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use ferrocl_device::{Error, Result};
use ferrocl_os::process;

use super::api::{self, Handle, Status, fetch};

const CU_STREAM_CAPTURE_MODE_RELAXED: u32 = 2;

/// The primary context from one reset to the next. All that is made in it names it, and so can tell when it is gone.
pub struct Context {
    pub(super) handle: Handle,
    /// A reset keeps the handle, and changes this.
    id: u64,
    was_reset: AtomicBool,
    generation: u32,
    /// Those that take no time stamp, and those that do.
    pub(super) spare_events: [Mutex<Vec<Handle>>; 2],
    pub(super) spare_trap_flags: Mutex<Vec<u64>>,
    pub(super) launches: AtomicU64,
}

/// Gives the thread its own context and capture mode back when dropped.
pub struct Current {
    pub context: &'static Context,
    capture_mode: u32,
    stays_on_thread: PhantomData<*const ()>,
}

/// Enters the context when that is first needed. A launch that is held back needs no call of the driver.
pub struct LazyCurrent {
    pub context: &'static Context,
    current: OnceCell<Current>,
}

impl LazyCurrent {
    pub fn new(context: &'static Context) -> Self {
        Self { context, current: OnceCell::new() }
    }

    pub fn get(&self) -> Result<&Current> {
        if let Some(current) = self.current.get() {
            return Ok(current);
        }
        let current = self.context.enter()?;
        Ok(self.current.get_or_init(|| current))
    }
}

impl From<Current> for LazyCurrent {
    fn from(current: Current) -> Self {
        Self { context: current.context, current: current.into() }
    }
}

/// Fails in a child of the process that had this `generation`.
pub fn check_process(generation: u32) -> Result<()> {
    if generation == process::generation() {
        return Ok(());
    }
    Err(Error::OutOfResources("CUDA cannot be used in a forked child".into()))
}

impl Context {
    /// The context is never released.
    pub(super) fn retain(device: i32) -> Result<&'static Self> {
        // SAFETY: the driver named this device.
        let handle = fetch(|context| unsafe { api::cuDevicePrimaryCtxRetain(context, device) })?;
        // SAFETY: the context is live.
        let id = fetch(|id| unsafe { api::cuCtxGetId(handle, id) })?;
        Ok(Box::leak(Box::new(Self {
            handle,
            id,
            was_reset: false.into(),
            generation: process::generation(),
            spare_events: Default::default(),
            spare_trap_flags: Mutex::default(),
            launches: 0.into(),
        })))
    }

    /// Whether its handles and memory are known to be dead. A reset is noticed when the context is next entered.
    pub fn is_gone(&self) -> bool {
        self.was_reset.load(Ordering::Relaxed) || self.generation != process::generation()
    }

    /// Fails if [`Self::is_gone`].
    pub fn check(&self) -> Result<()> {
        check_process(self.generation)?;
        if self.was_reset.load(Ordering::Relaxed) {
            return Err(Error::OutOfResources("the object is from before the program reset the GPU".into()));
        }
        Ok(())
    }

    fn notice_reset(&self) {
        let mut id = self.id;
        // SAFETY: the driver keeps the handle of a primary context, even while that is destroyed.
        let status = unsafe { api::cuCtxGetId(self.handle, &mut id) };
        let is_destroyed =
            matches!(status, Status::CUDA_ERROR_CONTEXT_IS_DESTROYED | Status::CUDA_ERROR_INVALID_CONTEXT);
        if is_destroyed || status == Status::CUDA_SUCCESS && id != self.id {
            self.was_reset.store(true, Ordering::Relaxed);
        }
    }

    pub fn enter(&'static self) -> Result<Current> {
        if !self.is_gone() {
            self.notice_reset();
        }
        self.check()?;
        // SAFETY: the context is live.
        unsafe { api::cuCtxPushCurrent_v2(self.handle) }.check()?;
        // In any other mode, polling an event or allocating would invalidate a graph that the host is capturing.
        let mut capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the mode is a valid one.
        unsafe { api::cuThreadExchangeStreamCaptureMode(&mut capture_mode) }.ignore();
        Ok(Current { context: self, capture_mode, stays_on_thread: PhantomData })
    }

    /// Does nothing if what is to be released has gone with the context.
    pub(super) fn release(&'static self, release: impl FnOnce() -> Status) {
        if let Ok(_current) = self.enter() {
            release().ignore();
        }
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: the driver gave this mode, and this thread pushed a context.
        unsafe {
            api::cuThreadExchangeStreamCaptureMode(&mut self.capture_mode).ignore();
            api::cuCtxPopCurrent_v2(&mut Handle::default()).ignore();
        }
    }
}
