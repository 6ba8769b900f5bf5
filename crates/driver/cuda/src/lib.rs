//! NVIDIA GPUs as devices. Only `libcuda` is needed, and it is loaded when a program first asks for a GPU.

mod autotuner;
mod clock;
mod copy;
mod description;
mod driver;
mod exit;
mod fill;
mod gpu;
mod grid;
mod heap;
mod image;
mod launch;
mod loader;
mod printf;
mod program;
mod staging;
mod stream;
mod versions;

use std::sync::Arc;

use ferrocl_device::{Backend, Device, DeviceKind};
use ferrocl_os::settings;

use crate::gpu::Gpu;

pub const BACKEND: Backend = Backend { kind: DeviceKind::Gpu, discover };

fn discover() -> Vec<Arc<dyn Device>> {
    let usable = |gpu: Result<Gpu, String>| gpu.inspect_err(|cause| settings::log(format_args!("{cause}"))).ok();
    // A device lasts as long as the process.
    survey()
        .filter_map(usable)
        .inspect(|_| exit::watch())
        .map(|gpu| Arc::new(&*Box::leak(Box::new(gpu))) as Arc<dyn Device>)
        .collect()
}

/// Why GPUs of this machine are not devices. It is empty where NVIDIA's driver is not installed.
pub fn obstacles() -> Vec<String> {
    survey().filter_map(Result::err).collect()
}

fn survey() -> impl Iterator<Item = Result<Gpu, String>> {
    let (cards, failure) = driver::cards().map_or_else(|cause| (Vec::new(), Some(cause)), |cards| (cards, None));
    cards.into_iter().map(Gpu::new).chain(failure.map(Err))
}
