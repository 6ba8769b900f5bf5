//! Loads `libvulkan`, and makes the one instance of the process.

use std::sync::{Mutex, OnceLock};

use ash::vk;
use ferrocl_os::exit::{self, Hold};
use ferrocl_os::process::{self, PerProcess, lock, set_once};
use ferrocl_os::settings;

use super::Physical;

pub struct Instance {
    pub raw: ash::Instance,
    /// The [generation](process::generation) of the process that made it.
    pub generation: u32,
}

/// It is empty where Vulkan or its drivers are not installed. An error tells why they cannot be used although they are.
pub fn physical_devices() -> Result<Vec<Physical>, String> {
    static INSTANCE: OnceLock<Result<Option<Instance>, String>> = OnceLock::new();
    static STARTING: PerProcess<Mutex<()>> = PerProcess::new();
    let _guard = lock(STARTING.get_or_init(Mutex::default));
    exit::watch();
    let _hold = Hold::awaited();
    let started = INSTANCE.get().unwrap_or_else(|| set_once(&INSTANCE, process::as_own_threads(start)));
    let Some(instance) = started.as_ref()? else { return Ok(Vec::new()) };
    if instance.generation != process::generation() {
        return Err("Vulkan cannot be used in a forked child".into());
    }
    // SAFETY: the instance is never destroyed.
    let handles = process::as_own_threads(|| unsafe { instance.raw.enumerate_physical_devices() });
    exit::close_at_exit();
    match handles {
        Ok(handles) => Ok(handles.into_iter().map(|handle| Physical::new(instance, handle)).collect()),
        // The loader's answer if no driver finds its hardware.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Ok(Vec::new()),
        Err(error) => Err(format!("Vulkan cannot list its devices: {error:?}")),
    }
}

fn start() -> Result<Option<Instance>, String> {
    // SAFETY: the loader's constructors have no preconditions.
    let Ok(library) = (unsafe { libloading::Library::new("libvulkan.so.1") }) else {
        settings::log(format_args!("there is no libvulkan.so.1"));
        return Ok(None);
    };
    let library = Box::leak(Box::new(library));
    // SAFETY: this is the symbol's type in Vulkan's specification.
    let found = unsafe { library.get::<vk::PFN_vkGetInstanceProcAddr>(b"vkGetInstanceProcAddr\0") };
    let get_instance_proc_addr = *found.map_err(|_| "libvulkan.so.1 is not Vulkan's loader")?;
    // SAFETY: the library is never unloaded.
    let entry = unsafe { ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }) };
    // SAFETY: the call has no preconditions.
    if unsafe { entry.try_enumerate_instance_version() }.ok().flatten() < Some(vk::API_VERSION_1_2) {
        return Err("libvulkan.so.1 is older than Vulkan 1.2".into());
    }
    let application = vk::ApplicationInfo::default().engine_name(c"Ferrocl").api_version(vk::API_VERSION_1_2);
    // SAFETY: the request asks for no layer or extension.
    match unsafe { entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None) } {
        Ok(raw) => Ok(Some(Instance { raw, generation: process::generation() })),
        Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
            settings::log(format_args!("Vulkan's loader finds no driver that starts: VK_LOADER_DEBUG=all tells why"));
            Ok(None)
        }
        Err(error) => Err(format!("Vulkan does not start: {error:?}")),
    }
}
