//! GPUs and their contexts.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, OnceLock};

use ferrocl_device::Result;

use super::api::{self, Handle, Status, fetch};

#[derive(Clone, Copy)]
pub enum Attribute {
    ClockKilohertz = 13,
    TextureAlignment = 14,
    Multiprocessors = 16,
    CacheBytes = 38,
    TexturePitchAlignment = 51,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    ConcurrentManagedAccess = 89,
}

pub struct Card {
    pub(super) device: i32,
    pub driver_version: i32,
    context: OnceLock<Context>,
}

/// All GPUs, or why NVIDIA's driver cannot be used although it is installed.
pub fn cards() -> std::result::Result<Vec<Card>, String> {
    let Some(driver_version) = api::load()? else { return Ok(Vec::new()) };
    // SAFETY: the call has no preconditions.
    let started = unsafe { api::cuInit(0) };
    if started == Status::NO_DEVICE {
        return Ok(Vec::new());
    }
    let card = |ordinal| {
        // SAFETY: the driver has started.
        let device = fetch(|device| unsafe { api::cuDeviceGet(device, ordinal) })?;
        Ok(Card { device, driver_version, context: OnceLock::new() })
    };
    // SAFETY: the driver has started.
    let count = started.check().and_then(|()| fetch(|count| unsafe { api::cuDeviceGetCount(count) }));
    count.and_then(|count| (0..count).map(card).collect()).map_err(|error| error.to_string())
}

impl Card {
    pub fn attribute(&self, attribute: Attribute) -> Result<u32> {
        // SAFETY: the driver named this device.
        Ok(fetch(|value| unsafe { api::cuDeviceGetAttribute(value, attribute as u32, self.device) })? as u32)
    }

    pub fn name(&self) -> Result<String> {
        let mut name = [0; 256];
        // SAFETY: `name` has room for the length that is passed.
        unsafe { api::cuDeviceGetName(name.as_mut_ptr(), name.len() as i32 - 1, self.device) }.check()?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub fn uuid(&self) -> Result<[u8; 16]> {
        // SAFETY: the driver named this device.
        fetch(|uuid| unsafe { api::cuDeviceGetUuid_v2(uuid, self.device) })
    }

    pub fn memory_bytes(&self) -> Result<u64> {
        // SAFETY: the driver named this device.
        fetch(|bytes| unsafe { api::cuDeviceTotalMem_v2(bytes, self.device) })
    }

    /// The primary context, which a host program that uses CUDA shares. It is made on first use, and kept.
    pub fn context(&'static self) -> Result<&'static Context> {
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        // SAFETY: the driver named this device.
        let handle = fetch(|context| unsafe { api::cuDevicePrimaryCtxRetain(context, self.device) })?;
        Ok(self.context.get_or_init(|| Context { handle, spare_events: Default::default(), launches: 0.into() }))
    }
}

pub struct Context {
    handle: Handle,
    /// Those that take no time stamp, and those that do.
    pub(super) spare_events: [Mutex<Vec<Handle>>; 2],
    pub(super) launches: AtomicU64,
}

/// Gives the thread its own context back when dropped.
pub struct Current {
    pub(super) context: &'static Context,
    stays_on_thread: PhantomData<*const ()>,
}

impl Context {
    pub fn enter(&'static self) -> Result<Current> {
        // SAFETY: the context is never released.
        unsafe { api::cuCtxPushCurrent_v2(self.handle) }.check()?;
        Ok(Current { context: self, stays_on_thread: PhantomData })
    }

    pub(super) fn release(&'static self, release: impl FnOnce() -> Status) {
        if let Ok(_current) = self.enter() {
            release().ignore();
        }
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: this thread pushed a context.
        unsafe { api::cuCtxPopCurrent_v2(&mut Handle::default()) }.ignore();
    }
}
