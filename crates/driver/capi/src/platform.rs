//! The platform.

use std::sync::OnceLock;

use ferrocl_device::Backend;
use ferrocl_os::settings::log;
use ferrocl_runtime::{Platform, extensions, handle};

use crate::info::Version;
use crate::prelude::*;

pub const NAME: &str = "Ferrocl";
pub const OPENCL: Version = Version(3, 1, 0);
pub const VERSION: &str = concat!("OpenCL 3.1 Ferrocl ", env!("CARGO_PKG_VERSION"));
pub const PROFILE: &str = "FULL_PROFILE";

static PLATFORM: OnceLock<Arc<Platform>> = OnceLock::new();

/// Must come before any entry point. Calls after the first do nothing.
pub fn start(backends: &[&'static dyn Backend]) {
    PLATFORM.get_or_init(|| {
        // The library has a standard library of its own, so the host program's hook stays as it is.
        std::panic::set_hook(Box::new(|panic| log(format_args!("{panic}"))));
        handle::set_header(crate::dispatch::table_address());
        Platform::new(backends)
    });
}

/// The null handle stands for our only platform.
pub fn resolve(platform: Handle) -> Result<Arc<Platform>> {
    if platform == Handle::NULL { PLATFORM.get().cloned().ok_or(Platform::INVALID) } else { platform.get() }
}

/// Answers a call that lists objects which exist already.
pub fn list<T: Object>(
    capacity: u32,
    place: Out<Handle>,
    count: Out<u32>,
    find: impl FnOnce() -> Result<Vec<Arc<T>>>,
) -> Result<()> {
    let has_room = if place.is_null() { !count.is_null() } else { capacity > 0 };
    ensure!(has_room, CL_INVALID_VALUE, "there is no room for the answer");
    let found = find().inspect_err(|error| {
        if error.code == CL_DEVICE_NOT_FOUND {
            count.put(0);
        }
    })?;
    place.put_all(&found.iter().take(capacity as usize).map(Object::handle).collect::<Vec<_>>());
    count.put(found.len() as u32);
    Ok(())
}

calls!(
    fn clGetPlatformIDs(capacity: u32, platforms: Out<Handle>, count: Out<u32>) -> Result<()> {
        list(capacity, platforms, count, || Ok(vec![resolve(Handle::NULL)?]))
    }

    /// Compilers end by themselves when they have been idle.
    fn clUnloadPlatformCompiler(platform: Ref<Platform>) -> Result<()> {
        platform.get().map(drop)
    }

    fn clUnloadCompiler() -> Result<()> {
        Ok(())
    }
);

queries!(
    fn clGetPlatformInfo(platform: Handle, name: u32) -> Result<Info> {
        resolve(platform)?;
        Ok(match name {
            CL_PLATFORM_PROFILE => Info::text(PROFILE),
            CL_PLATFORM_VERSION => Info::text(VERSION),
            CL_PLATFORM_NUMERIC_VERSION => OPENCL.into(),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Info::text(NAME),
            CL_PLATFORM_EXTENSIONS => Info::extension_names(extensions::of_platform()),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => Info::extension_versions(extensions::of_platform()),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => 1_u64.into(),
            CL_PLATFORM_SEMAPHORE_TYPES_KHR => CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
            CL_PLATFORM_ICD_SUFFIX_KHR => Info::text("FERROCL"),
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
