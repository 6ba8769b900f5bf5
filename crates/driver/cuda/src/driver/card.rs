//! The GPUs that NVIDIA's driver has.

use std::ffi::CStr;
use std::sync::Mutex;

use ferrocl_device::Result;
use ferrocl_os::process::{self, lock};

use super::api::{self, Status, fetch};
use super::context::check_process;
use super::{Context, Current};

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
    /// Of the process that started the driver.
    generation: u32,
    context: Mutex<Option<&'static Context>>,
}

/// All GPUs, or why NVIDIA's driver cannot be used although it is installed.
pub fn cards() -> std::result::Result<Vec<Card>, String> {
    let Some(driver_version) = api::load()? else { return Ok(Vec::new()) };
    // SAFETY: the call has no preconditions.
    let started = unsafe { api::cuInit(0) };
    if started == Status::ERROR_NO_DEVICE {
        return Ok(Vec::new());
    }
    let card = |ordinal| {
        // SAFETY: the driver has started.
        let device = fetch(|device| unsafe { api::cuDeviceGet(device, ordinal) })?;
        Ok(Card { device, driver_version, generation: process::generation(), context: Mutex::default() })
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

    /// Enters the primary context, which is retained on first use and again after a reset.
    pub fn enter(&self) -> Result<Current> {
        check_process(self.generation)?;
        let mut known = lock(&self.context);
        if let Some(context) = *known {
            let current = context.enter();
            if !context.is_gone() {
                return current;
            }
        }
        known.insert(Context::retain(self.device)?).enter()
    }
}
