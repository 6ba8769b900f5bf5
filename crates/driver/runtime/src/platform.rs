//! The platform, which chooses back ends and finds their devices.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_device::{Backend, DeviceKind};
use ferrocl_os::process::{PerProcess, lock, set_once};
use ferrocl_os::settings;
use opencl_sys::*;

use crate::handle::{Identity, object};
use crate::{Device, Result};

/// Lists the back ends to show, in order.
const BACKENDS_VARIABLE: &str = "FERROCL_BACKENDS";

pub struct Platform {
    identity: Identity,
    families: Vec<Family>,
}

object!(Platform, CL_INVALID_PLATFORM, "platform");

/// A back end, and its devices once they have been looked for.
struct Family {
    backend: &'static dyn Backend,
    is_named: bool,
    devices: OnceLock<Vec<Arc<Device>>>,
    discovering: PerProcess<Mutex<()>>,
}

thread_local!(static IS_DISCOVERING: Cell<bool> = const { Cell::new(false) });

impl Family {
    fn new(backend: &'static dyn Backend, is_named: bool) -> Self {
        Self { backend, is_named, devices: OnceLock::new(), discovering: PerProcess::new() }
    }

    fn devices(&self, earlier: &[Self]) -> &[Arc<Device>] {
        if let Some(devices) = self.devices.get() {
            return devices;
        }
        // A back end may load a library that lists OpenCL's devices, and so comes back here.
        if IS_DISCOVERING.get() {
            return &[];
        }
        let _guard = lock(self.discovering.get_or_init(Mutex::default));
        if let Some(devices) = self.devices.get() {
            return devices;
        }
        let earlier = earlier.iter().filter_map(|family| family.devices.get()).flatten();
        let earlier: Vec<_> = earlier.map(|device| device.description()).collect();
        IS_DISCOVERING.set(true);
        let found = catch_unwind(AssertUnwindSafe(|| self.backend.discover(self.is_named, &earlier)));
        IS_DISCOVERING.set(false);
        // The panic hook has logged a failure, and the other back ends go on.
        set_once(&self.devices, found.unwrap_or_default().into_iter().map(Device::root).collect()).as_slice()
    }
}

pub(crate) fn type_of(kind: DeviceKind) -> cl_device_type {
    match kind {
        DeviceKind::Cpu => CL_DEVICE_TYPE_CPU,
        DeviceKind::Gpu => CL_DEVICE_TYPE_GPU,
        DeviceKind::Accelerator => CL_DEVICE_TYPE_ACCELERATOR,
    }
}

impl Platform {
    /// Shows the back ends that the user has named, or else all. The first device of all is the default.
    pub fn new(backends: &[&'static dyn Backend]) -> Arc<Self> {
        let names: Vec<_> = backends.iter().map(|backend| backend.name()).collect();
        let mut named = settings::choices(BACKENDS_VARIABLE, &names);
        // Checked kernels need the CPU, whatever the program is meant to see.
        if settings::check_records().is_some() {
            named.clear();
        }
        let families = if named.is_empty() {
            backends.iter().map(|&backend| Family::new(backend, false)).collect()
        } else {
            named.into_iter().map(|index| Family::new(backends[index], true)).collect()
        };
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
        for (index, family) in self.families.iter().enumerate() {
            if !wants_default && !family.backend.kinds().iter().any(|&kind| types & type_of(kind) != 0) {
                continue;
            }
            for device in family.devices(&self.families[..index]) {
                if wants_default || types & device.device_type() != 0 {
                    found.push(device.clone());
                }
                wants_default = false;
            }
        }
        ensure!(!found.is_empty(), CL_DEVICE_NOT_FOUND, "there is no device of this type");
        Ok(found)
    }
}
