//! GPUs with Vulkan 1.2 as devices. `libvulkan` is loaded when a program first asks for a GPU, and only if the machine
//! has one that no other back end drives.
//!
//! | Of the device layer | In Vulkan | Here |
//! | --- | --- | --- |
//! | a device | a physical device, and a logical one that is made on first use | `discovery`, `driver`, `gpu` |
//! | its description | properties and features, and what a shader finds out by trying | `description`, `probe` |
//! | a resource | part of a large buffer, with a device address | `memory` |
//! | an image | a record in memory, and a linear image over the same bytes | `image` |
//! | a stream, a fence, a graph | batches that signal a timeline semaphore, a value of that, a secondary command buffer | `stream`, `graph` |
//! | a command | copies, fills, or one or more dispatches | `transfer`, `staging`, `launch` |
//! | a kernel | a shader module for each version, and a pipeline for each size of group | `program`, `code` |
//!
//! [`ferrocl_abi::vulkan`] is the contract with the compiler.

mod code;
mod description;
mod discovery;
mod driver;
mod duration;
mod gpu;
mod graph;
mod image;
mod launch;
mod memory;
mod offline;
mod printf;
mod probe;
mod program;
mod staging;
mod stream;
mod switches;
mod transfer;

use std::sync::Arc;

pub use discovery::obstacles;
use ferrocl_device::{Backend, Description, Device, DeviceKind};
use ferrocl_os::settings;
pub use offline::OfflineGpu;

use crate::gpu::Gpu;

pub struct VulkanBackend;

impl Backend for VulkanBackend {
    fn name(&self) -> &'static str {
        "vulkan"
    }

    fn kinds(&self) -> &[DeviceKind] {
        &[DeviceKind::Gpu]
    }

    fn discover(&self, is_named: bool, earlier: &[&Description]) -> Vec<Arc<dyn Device>> {
        let mut devices: Vec<Arc<dyn Device>> = Vec::new();
        for found in discovery::survey(is_named, earlier) {
            match found.and_then(Gpu::new) {
                // A device lasts as long as the process.
                Ok(gpu) => devices.push(Arc::new(&*Box::leak(Box::new(gpu)))),
                Err(cause) => settings::log(format_args!("{cause}")),
            }
        }
        devices
    }
}
