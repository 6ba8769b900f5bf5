//! NVIDIA GPUs as devices. Only `libcuda` is needed, and it is loaded when a program first asks for a GPU.
//!
//! | Of the device layer | In CUDA | Here |
//! | --- | --- | --- |
//! | a device | a device, and its primary context | `gpu`, `description` |
//! | a resource | device, pinned or managed memory, all in the host's address space | `memory` |
//! | a stream, a fence, a graph | a stream, an event, a graph | `stream` |
//! | a command | `cuMemcpy*`, `cuMemset*` or one or more launches | `copy`, `fill`, `launch` |
//! | a kernel | a module for each version, assembled from PTX | `program`, `build`, `versions`, `loader` |
//!
//! Only `driver` calls `libcuda`.

mod autotuner;
mod build;
mod clock;
mod copy;
mod description;
mod driver;
mod exit;
mod fill;
mod gpu;
mod image;
mod launch;
mod loader;
mod memory;
mod printf;
mod program;
mod staging;
mod stream;
mod versions;

use std::sync::Arc;

use ferrocl_device::{Backend, Description, Device, DeviceKind};
use ferrocl_os::settings;

use crate::gpu::Gpu;

pub struct CudaBackend;

impl Backend for CudaBackend {
    fn name(&self) -> &'static str {
        "cuda"
    }

    fn kinds(&self) -> &[DeviceKind] {
        &[DeviceKind::Gpu]
    }

    fn discover(&self, _is_named: bool, _earlier: &[&Description]) -> Vec<Arc<dyn Device>> {
        let mut devices: Vec<Arc<dyn Device>> = Vec::new();
        for found in survey() {
            match found {
                Ok(gpu) => {
                    exit::watch();
                    // A device lasts as long as the process.
                    devices.push(Arc::new(&*Box::leak(Box::new(gpu))));
                }
                Err(cause) => settings::log(format_args!("{cause}")),
            }
        }
        devices
    }
}

/// Why GPUs of this machine are not devices. It is empty where NVIDIA's driver is not installed.
pub fn obstacles() -> Vec<String> {
    survey().filter_map(Result::err).collect()
}

fn survey() -> impl Iterator<Item = Result<Gpu, String>> {
    let (cuda_devices, failure) =
        driver::devices().map_or_else(|cause| (Vec::new(), Some(cause)), |cuda_devices| (cuda_devices, None));
    cuda_devices.into_iter().map(Gpu::new).chain(failure.map(Err))
}
