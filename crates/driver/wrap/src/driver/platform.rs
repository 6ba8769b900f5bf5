//! Loading a driver, and its platforms and devices. All three stay until the process ends.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::{self, ManuallyDrop};
use std::path::Path;
use std::ptr;

use ferrocl_os::process;
use libloading::Library;
use opencl_sys::cl_icd::clGetPlatformIDs_t;
use opencl_sys::*;

use super::{Context, LOADED_IN, Query, Result, check, listed};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Platform(cl_platform_id);

#[derive(Clone, Copy)]
pub struct DeviceId {
    pub(super) raw: cl_device_id,
    pub platform: Platform,
}

// SAFETY: a platform and its devices may be used on any thread.
unsafe impl Send for DeviceId {}
// SAFETY: as above.
unsafe impl Sync for DeviceId {}

/// Gives at least one platform.
pub fn load(path: &Path) -> std::result::Result<Vec<Platform>, String> {
    type Find = unsafe extern "C" fn(*const c_char) -> *mut c_void;
    process::set_once(&LOADED_IN, process::generation());
    // SAFETY: the user has named the library as a driver, whose initialisers have no preconditions.
    let library =
        ManuallyDrop::new(unsafe { Library::new(path) }.map_err(|error| {
            std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
        })?);
    // SAFETY: `cl_khr_icd` fixes the signature.
    let find =
        unsafe { library.get::<Find>(c"clGetExtensionFunctionAddress") }.map_err(|_| "it is not an OpenCL driver")?;
    // SAFETY: each name is a C string.
    let [of_loaders, list] =
        [c"clGetICDLoaderInfoOCLICD", c"clIcdGetPlatformIDsKHR"].map(|name| unsafe { find(name.as_ptr()) });
    if !of_loaders.is_null() {
        return Err("it is an ICD loader, and not a driver".into());
    }
    // SAFETY: `cl_khr_icd` fixes the signature.
    let list = unsafe { mem::transmute::<*mut c_void, clGetPlatformIDs_t>(list) }.ok_or("it lacks cl_khr_icd")?;
    // SAFETY: `listed` passes room for as many handles as it asks for.
    let platforms = listed(ptr::null_mut(), |room, place, count| check("", Some(unsafe { list(room, place, count) })));
    let platforms: Vec<_> = platforms.into_iter().flatten().filter(|raw| !raw.is_null()).map(Platform).collect();
    if platforms.is_empty() { Err("it offers no platform on this machine".into()) } else { Ok(platforms) }
}

impl Platform {
    /// Without custom devices, which take no OpenCL C.
    pub fn devices(self) -> Result<Vec<DeviceId>> {
        let list = |room, place, count| {
            // SAFETY: `listed` passes room for as many handles as it asks for.
            unsafe { call!(self.0, clGetDeviceIDs(self.0, CL_DEVICE_TYPE_ALL, room, place, count)) }
        };
        match listed(ptr::null_mut(), list) {
            Err(refusal) if refusal.code == CL_DEVICE_NOT_FOUND => Ok(Vec::new()),
            found => Ok(found?
                .into_iter()
                .filter(|raw| !raw.is_null())
                .map(|raw| DeviceId { raw, platform: self })
                .collect()),
        }
    }
}

impl Query for Platform {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        // SAFETY: the caller vouches for the places.
        unsafe { call!(self.0, clGetPlatformInfo(self.0, name, room, place, size)) }
    }
}

impl DeviceId {
    pub fn create_context(self) -> Result<Context> {
        let properties = [CL_CONTEXT_PLATFORM as cl_context_properties, self.platform.0 as cl_context_properties, 0];
        // SAFETY: the list ends with zero, and there is one device.
        let object = unsafe {
            create!(
                self.raw,
                clCreateContext(properties.as_ptr(), 1, &self.raw, None, ptr::null_mut()),
                clReleaseContext
            )
        }?;
        Ok(Context { object, device: self })
    }

    /// # Safety
    /// The answer to the query must be a list of C strings.
    pub unsafe fn strings(self, name: u32) -> Result<Vec<CString>> {
        let addresses = self.list::<usize>(name)?.into_iter().filter(|&address| address != 0);
        // SAFETY: the caller vouches for the strings.
        Ok(addresses.map(|address| unsafe { CStr::from_ptr(ptr::with_exposed_provenance(address)) }.into()).collect())
    }
}

impl Query for DeviceId {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        // SAFETY: the caller vouches for the places.
        unsafe { call!(self.raw, clGetDeviceInfo(self.raw, name, room, place, size)) }
    }
}
