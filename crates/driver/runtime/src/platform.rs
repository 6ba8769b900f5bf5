//! The platform, which finds its devices.

use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_device::{Backend, DeviceKind};
use ferrocl_os::process::{PerProcess, lock, set_once};
use ferrocl_os::settings;
use opencl_sys::*;

use crate::handle::{Identity, object};
use crate::{Device, Result};

pub struct Platform {
    identity: Identity,
    families: Vec<Family>,
}

object!(Platform, CL_INVALID_PLATFORM, "platform");

struct Family {
    backend: Backend,
    devices: OnceLock<Vec<Arc<Device>>>,
    discovering: PerProcess<Mutex<()>>,
}

impl Family {
    fn devices(&self) -> &[Arc<Device>] {
        let _alone = lock(self.discovering.get_or_init(Mutex::default));
        if let Some(devices) = self.devices.get() {
            return devices;
        }
        set_once(&self.devices, (self.backend.discover)().into_iter().map(Device::root).collect()).as_slice()
    }
}

pub(crate) fn type_of(kind: DeviceKind) -> cl_device_type {
    match kind {
        DeviceKind::Cpu => CL_DEVICE_TYPE_CPU,
        DeviceKind::Gpu => CL_DEVICE_TYPE_GPU,
    }
}

impl Platform {
    /// The first device of the first backend that has one is the default.
    pub fn new(backends: &[Backend]) -> Arc<Self> {
        let family = |&backend| Family { backend, devices: OnceLock::new(), discovering: PerProcess::new() };
        let families = backends.iter().map(family).collect();
        Arc::new(Self { identity: Identity::default(), families })
    }

    pub fn devices(&self, types: cl_device_type) -> Result<Vec<Arc<Device>>> {
        const KNOWN: cl_device_type = CL_DEVICE_TYPE_DEFAULT
            | CL_DEVICE_TYPE_CPU
            | CL_DEVICE_TYPE_GPU
            | CL_DEVICE_TYPE_ACCELERATOR
            | CL_DEVICE_TYPE_CUSTOM;
        let is_all = types & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL;
        ensure!(is_all || (types != 0 && types & !KNOWN == 0), CL_INVALID_DEVICE_TYPE, "unknown device type");
        // Only the CPU runs checked kernels, so it stands in for the device that the program was written for.
        let types = if settings::check_records().is_some() { CL_DEVICE_TYPE_CPU } else { types };
        let mut wants_default = types & CL_DEVICE_TYPE_DEFAULT != 0;
        let mut found = Vec::new();
        for family in &self.families {
            if types & type_of(family.backend.kind) != 0 {
                found.extend_from_slice(family.devices());
            } else if wants_default {
                found.extend(family.devices().first().cloned());
            }
            wants_default &= found.is_empty();
        }
        ensure!(!found.is_empty(), CL_DEVICE_NOT_FOUND, "there is no device of this type");
        Ok(found)
    }
}
