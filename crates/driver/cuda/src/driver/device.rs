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
    /// `CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK`
    RegistersPerBlock = 12,
    /// `CU_DEVICE_ATTRIBUTE_CLOCK_RATE`
    ClockKilohertz = 13,
    /// `CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT`
    TextureAlignment = 14,
    /// `CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT`
    Multiprocessors = 16,
    /// `CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT`
    Watchdog = 17,
    /// `CU_DEVICE_ATTRIBUTE_INTEGRATED`
    Integrated = 18,
    /// `CU_DEVICE_ATTRIBUTE_PCI_BUS_ID`
    PciBus = 33,
    /// `CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID`
    PciDevice = 34,
    /// `CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE`
    CacheBytes = 38,
    /// `CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT`
    CopyEngines = 40,
    /// `CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID`
    PciDomain = 50,
    /// `CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT`
    TexturePitchAlignment = 51,
    /// `CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR`
    CapabilityMajor = 75,
    /// `CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR`
    CapabilityMinor = 76,
    /// `CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS`
    ConcurrentManagedAccess = 89,
}

pub struct CudaDevice {
    pub(super) device: i32,
    pub driver_version: i32,
    /// The [generation](process::generation) of the process that started the driver.
    generation: u32,
    context: Mutex<Option<&'static Context>>,
}

/// All GPUs, or why NVIDIA's driver cannot be used although it is installed.
pub fn devices() -> std::result::Result<Vec<CudaDevice>, String> {
    let Some(driver_version) = api::load()? else { return Ok(Vec::new()) };
    // SAFETY: the call has no preconditions.
    let started = unsafe { api::cuInit(0) };
    if started == Status::CUDA_ERROR_NO_DEVICE {
        return Ok(Vec::new());
    }
    let open = |ordinal| {
        // SAFETY: the driver has started.
        let device = fetch(|device| unsafe { api::cuDeviceGet(device, ordinal) })?;
        Ok(CudaDevice { device, driver_version, generation: process::generation(), context: Mutex::default() })
    };
    // SAFETY: the driver has started.
    let count = started.check().and_then(|()| fetch(|count| unsafe { api::cuDeviceGetCount(count) }));
    count.and_then(|count| (0..count).map(open).collect()).map_err(|error| error.to_string())
}

impl CudaDevice {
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
