//! Pass-through devices: those of the OpenCL drivers that `FERROCL_WRAP` names, as devices of Ferrocl's platform.
//!
//! The other driver sees a plain OpenCL 1.2 program, with one context for each device and only in-order queues. Events,
//! maps, command buffers and the movement of buffers between devices stay with the runtime.
//!
//! | Of the device layer | In the other driver | Here |
//! | --- | --- | --- |
//! | a device | a device, and a context | `discovery`, `device`, `description`, `language` |
//! | a resource | a buffer, with sub-buffers for the kernels that take parts of it | `buffer` |
//! | a view of an image | an image, which holds a copy of the buffer's pixels | `image` |
//! | a stream, a fence | a queue, an event | `stream`, `clock` |
//! | a command | one or more `clEnqueue*` | `transfer`, `kernel` |
//! | a compiler, an executable | a program | `compiler`, `signature`, `entry_points`, `programs`, `executable` |
//!
//! Only `driver` calls the other driver.

mod buffer;
mod clock;
mod compiler;
mod description;
mod device;
mod discovery;
mod driver;
mod entry_points;
mod executable;
mod image;
mod kernel;
mod language;
mod programs;
mod signature;
mod stream;
mod transfer;

use std::sync::{Arc, LazyLock};

pub use discovery::{NamedDriver, named_drivers};
use ferrocl_device::{Backend, Description, Device, DeviceKind};
use ferrocl_os::settings;

/// Lists the drivers to wrap.
pub const VARIABLE: &str = "FERROCL_WRAP";

/// No other driver runs checked kernels, so its CPU must not pass for Ferrocl's.
static IS_WANTED: LazyLock<bool> =
    LazyLock::new(|| !settings::list(VARIABLE).is_empty() && settings::check_records().is_none());

pub struct WrapBackend;

impl Backend for WrapBackend {
    fn name(&self) -> &'static str {
        "wrap"
    }

    fn kinds(&self) -> &[DeviceKind] {
        if *IS_WANTED { &[DeviceKind::Cpu, DeviceKind::Gpu, DeviceKind::Accelerator] } else { &[] }
    }

    fn discover(&self, _is_named: bool, _earlier: &[&Description]) -> Vec<Arc<dyn Device>> {
        let (mut devices, mut seen): (Vec<Arc<dyn Device>>, _) = Default::default();
        for named in named_drivers() {
            for found in named.devices(&mut seen) {
                // A folder usually holds drivers for hardware that is not there, and Ferrocl's own.
                let tell = if named.is_from_folder { settings::log } else { settings::say };
                match found {
                    // A device lasts as long as the process.
                    Ok(device) => devices.push(Arc::new(&*Box::leak(Box::new(device)))),
                    Err(cause) => tell(format_args!("cannot wrap {}: {cause}", named.name.display())),
                }
            }
        }
        devices
    }
}
