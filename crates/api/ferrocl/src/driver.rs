//! Loading a driver, and calling it.

use std::ffi::{c_char, c_void};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fmt, fs, mem, ptr};

use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_PLATFORM_NOT_FOUND_KHR, CL_PLATFORM_VERSION, cl_platform_id};

use crate::info::Version;
use crate::signal::lock;
use crate::{Code, Device, Error, Platform, Result, search};

/// A function of the driver, or else returns an error that names it.
macro_rules! function {
    ($driver:expr, $name:ident) => {
        $driver.functions().$name.ok_or_else(|| $crate::Error::MissingFunction { name: stringify!($name) })
    };
}

/// Calls a function that returns an error code.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        function!($driver, $name).and_then(|function| $crate::Code(function($($argument),*)).check(stringify!($name)))
    };
}

/// Calls a function that returns a pointer and takes a place for the error code last.
macro_rules! create {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        function!($driver, $name).and_then(|function| {
            let mut code = 0;
            let created = function($($argument,)* &mut code);
            $crate::Code(code).check(stringify!($name)).map(|()| created)
        })
    };
}

/// Calls a function that lists things, once for their number and once for the things.
macro_rules! list {
    ($driver:expr, $name:ident($($argument:expr),*), $blank:expr) => {{
        let mut count = 0;
        call!($driver, $name($($argument,)* 0, std::ptr::null_mut(), &mut count)).and_then(|()| {
            let mut items = vec![$blank; count as usize];
            if count > 0 {
                call!($driver, $name($($argument,)* count, items.as_mut_ptr(), std::ptr::null_mut()))?;
            }
            Ok(items)
        })
    }};
}

macro_rules! functions {
    ($($major:literal . $minor:literal: $($name:ident: $type:ident),*;)*) => {
        /// A driver's C entry points. Those that it lacks are `None`.
        #[allow(non_snake_case)]
        #[non_exhaustive]
        pub struct Functions {
            $($(#[doc = concat!("`", stringify!($name), "`")] pub $name: opencl_sys::cl_icd::$type,)*)*
        }

        impl Functions {
            /// # Safety
            /// Symbols with OpenCL's names must have OpenCL's signatures.
            unsafe fn exported_by(library: &Library) -> Self {
                // SAFETY: the caller vouches for the signatures.
                unsafe { Self { $($($name: library.get(stringify!($name)).ok().and_then(|symbol| *symbol),)*)* } }
            }

            /// # Safety
            /// `table` must be the dispatch table of a driver of this version.
            unsafe fn from_table(table: *const cl_icd_dispatch, version: Version) -> Self {
                // SAFETY: an older driver's table is shorter, and only the entries of its version are read.
                unsafe {
                    Self { $($($name: if version >= Version::new($major, $minor) { (*table).$name } else { None },)*)* }
                }
            }
        }
    };
}

functions! {
    1 . 0:
        clGetPlatformIDs: clGetPlatformIDs_t, clGetPlatformInfo: clGetPlatformInfo_t, clGetDeviceIDs: clGetDeviceIDs_t,
        clGetDeviceInfo: clGetDeviceInfo_t, clCreateContext: clCreateContext_t,
        clCreateContextFromType: clCreateContextFromType_t, clRetainContext: clRetainContext_t,
        clReleaseContext: clReleaseContext_t, clGetContextInfo: clGetContextInfo_t,
        clCreateCommandQueue: clCreateCommandQueue_t, clRetainCommandQueue: clRetainCommandQueue_t,
        clReleaseCommandQueue: clReleaseCommandQueue_t, clGetCommandQueueInfo: clGetCommandQueueInfo_t,
        clCreateBuffer: clCreateBuffer_t, clRetainMemObject: clRetainMemObject_t,
        clReleaseMemObject: clReleaseMemObject_t, clGetSupportedImageFormats: clGetSupportedImageFormats_t,
        clGetMemObjectInfo: clGetMemObjectInfo_t, clGetImageInfo: clGetImageInfo_t, clCreateSampler: clCreateSampler_t,
        clRetainSampler: clRetainSampler_t, clReleaseSampler: clReleaseSampler_t, clGetSamplerInfo: clGetSamplerInfo_t,
        clCreateProgramWithSource: clCreateProgramWithSource_t, clCreateProgramWithBinary: clCreateProgramWithBinary_t,
        clRetainProgram: clRetainProgram_t, clReleaseProgram: clReleaseProgram_t, clBuildProgram: clBuildProgram_t,
        clGetProgramInfo: clGetProgramInfo_t, clGetProgramBuildInfo: clGetProgramBuildInfo_t,
        clCreateKernel: clCreateKernel_t, clRetainKernel: clRetainKernel_t, clReleaseKernel: clReleaseKernel_t,
        clSetKernelArg: clSetKernelArg_t, clGetKernelInfo: clGetKernelInfo_t,
        clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t, clWaitForEvents: clWaitForEvents_t,
        clGetEventInfo: clGetEventInfo_t, clRetainEvent: clRetainEvent_t, clReleaseEvent: clReleaseEvent_t,
        clGetEventProfilingInfo: clGetEventProfilingInfo_t, clFlush: clFlush_t, clFinish: clFinish_t,
        clEnqueueReadBuffer: clEnqueueReadBuffer_t, clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
        clEnqueueCopyBuffer: clEnqueueCopyBuffer_t, clEnqueueReadImage: clEnqueueReadImage_t,
        clEnqueueWriteImage: clEnqueueWriteImage_t, clEnqueueCopyImage: clEnqueueCopyImage_t,
        clEnqueueCopyImageToBuffer: clEnqueueCopyImageToBuffer_t,
        clEnqueueCopyBufferToImage: clEnqueueCopyBufferToImage_t,
        clEnqueueMapBuffer: clEnqueueMapBuffer_t, clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t,
        clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t, clCreateFromGLBuffer: clCreateFromGLBuffer_t,
        clCreateFromGLRenderbuffer: clCreateFromGLRenderbuffer_t,
        clEnqueueAcquireGLObjects: clEnqueueAcquireGLObjects_t, clEnqueueReleaseGLObjects: clEnqueueReleaseGLObjects_t;
    1 . 1:
        clSetEventCallback: clSetEventCallback_t, clCreateSubBuffer: clCreateSubBuffer_t,
        clCreateUserEvent: clCreateUserEvent_t, clSetUserEventStatus: clSetUserEventStatus_t,
        clEnqueueReadBufferRect: clEnqueueReadBufferRect_t, clEnqueueWriteBufferRect: clEnqueueWriteBufferRect_t,
        clEnqueueCopyBufferRect: clEnqueueCopyBufferRect_t,
        clSetMemObjectDestructorCallback: clSetMemObjectDestructorCallback_t;
    1 . 2:
        clCreateSubDevices: clCreateSubDevices_t, clRetainDevice: clRetainDevice_t, clReleaseDevice: clReleaseDevice_t,
        clCreateImage: clCreateImage_t, clCompileProgram: clCompileProgram_t, clLinkProgram: clLinkProgram_t,
        clGetKernelArgInfo: clGetKernelArgInfo_t, clEnqueueFillBuffer: clEnqueueFillBuffer_t,
        clEnqueueMarkerWithWaitList: clEnqueueMarkerWithWaitList_t,
        clEnqueueBarrierWithWaitList: clEnqueueBarrierWithWaitList_t,
        clGetExtensionFunctionAddressForPlatform: clGetExtensionFunctionAddressForPlatform_t,
        clCreateFromGLTexture: clCreateFromGLTexture_t;
    2 . 0:
        clCreateCommandQueueWithProperties: clCreateCommandQueueWithProperties_t, clCreatePipe: clCreatePipe_t,
        clSVMAlloc: clSVMAlloc_t, clSVMFree: clSVMFree_t, clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t,
        clEnqueueSVMMap: clEnqueueSVMMap_t, clEnqueueSVMUnmap: clEnqueueSVMUnmap_t,
        clSetKernelArgSVMPointer: clSetKernelArgSVMPointer_t, clSetKernelExecInfo: clSetKernelExecInfo_t;
    2 . 1:
        clCreateProgramWithIL: clCreateProgramWithIL_t, clGetKernelSubGroupInfo: clGetKernelSubGroupInfo_t;
    2 . 2:
        clSetProgramSpecializationConstant: clSetProgramSpecializationConstant_t;
}

#[cfg(windows)]
const LOADER: &str = "OpenCL.dll";
#[cfg(target_os = "macos")]
const LOADER: &str = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#[cfg(not(any(windows, target_os = "macos")))]
const LOADER: &str = "libOpenCL.so.1";

/// The system's ICD loader, or one vendor's driver. It stays loaded until the process ends.
#[derive(Clone, Copy)]
pub struct Driver(&'static Loaded);

struct Loaded {
    path: PathBuf,
    functions: Functions,
    _library: Library,
}

impl Driver {
    /// The ICD loader, which offers every installed driver.
    ///
    /// Where there is no loader, it is the first driver that loads of these: what `OCL_ICD_FILENAMES` and
    /// `OCL_ICD_VENDORS` name, as under `ferrocl run`; those in `/etc/OpenCL/vendors`, with Ferrocl first; and that of
    /// the `ferrocl` command on the path.
    pub fn system() -> Result<Self> {
        Self::loader(LOADER).or_else(|no_loader| {
            let mut first_failure = None;
            for path in search::drivers() {
                match Self::open(path) {
                    Ok(driver) => return Ok(driver),
                    Err(error) => first_failure = first_failure.or(Some(error)),
                }
            }
            Err(first_failure.unwrap_or(no_loader))
        })
    }

    /// An ICD loader, by its path or by a name that the system looks up.
    ///
    /// This runs the library's code, so name only a loader that you trust.
    pub fn loader(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: a loader exports OpenCL's functions.
        Self::load(path.as_ref(), |library| Ok(unsafe { Functions::exported_by(library) }))
    }

    /// One driver, by the path of its library or of its `.icd` file, with no ICD loader in between.
    ///
    /// This runs the library's code, so name only a driver that you trust.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.extension().is_none_or(|extension| extension != "icd") {
            return Self::load(path, installable_functions);
        }
        let text = fs::read_to_string(path).map_err(|error| no_driver(path, error.to_string()))?;
        Self::load(text.trim_start_matches('\u{feff}').trim().as_ref(), installable_functions)
    }

    fn load(path: &Path, find: impl FnOnce(&Library) -> Result<Functions, String>) -> Result<Self> {
        static LOADED: Mutex<Vec<Driver>> = Mutex::new(Vec::new());
        let mut loaded = lock(&LOADED);
        if let Some(driver) = loaded.iter().find(|driver| driver.path() == path) {
            return Ok(*driver);
        }
        // SAFETY: an OpenCL driver's initialisers have no preconditions.
        let library = unsafe { Library::new(path) }.map_err(|error| {
            no_driver(path, std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string))
        })?;
        let functions = find(&library).map_err(|reason| no_driver(path, reason))?;
        let driver = Self(Box::leak(Box::new(Loaded { path: path.to_owned(), functions, _library: library })));
        // A driver's first enumeration sets up its devices, and some do not guard that against other threads.
        drop(driver.devices());
        loaded.push(driver);
        Ok(driver)
    }

    /// The library that was loaded.
    pub fn path(&self) -> &'static Path {
        &self.0.path
    }

    /// The C entry points, for what this crate does not wrap.
    #[inline]
    pub fn functions(&self) -> &'static Functions {
        &self.0.functions
    }

    /// All platforms. There are none if the loader finds no driver.
    pub fn platforms(&self) -> Result<Vec<Platform>> {
        // SAFETY: `list!` passes room for as many handles as it asks for.
        match unsafe { list!(self, clGetPlatformIDs(), ptr::null_mut()) } {
            Err(error) if error.code() == Some(Code(CL_PLATFORM_NOT_FOUND_KHR)) => Ok(Vec::new()),
            // SAFETY: the driver has just returned these handles.
            listed => listed?.into_iter().map(|raw| unsafe { Platform::from_raw(*self, raw) }).collect(),
        }
    }

    /// The devices of all platforms. A platform that fails to list its devices is passed over.
    pub fn devices(&self) -> Result<Vec<Device>> {
        Ok(self.platforms()?.iter().flat_map(|platform| platform.devices().unwrap_or_default()).collect())
    }
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Driver").field(&self.path()).finish()
    }
}

fn no_driver(path: &Path, reason: String) -> Error {
    Error::NoDriver { path: path.to_owned(), reason }
}

/// An installable driver exports little; its functions are in a table that each of its objects points to.
fn installable_functions(library: &Library) -> Result<Functions, String> {
    type Find = unsafe extern "C" fn(*const c_char) -> *mut c_void;
    // SAFETY: `cl_khr_icd` fixes these two signatures, and that a platform starts with the address of the table.
    unsafe {
        let find = library.get::<Find>("clGetExtensionFunctionAddress").map_err(|_| "it is not an OpenCL driver")?;
        let address = find(c"clIcdGetPlatformIDsKHR".as_ptr());
        let Some(list) = mem::transmute::<*mut c_void, opencl_sys::cl_icd::clGetPlatformIDs_t>(address) else {
            return Ok(Functions::exported_by(library));
        };
        let mut platform: cl_platform_id = ptr::null_mut();
        if list(1, &mut platform, &mut 0) != 0 || platform.is_null() {
            return Err("it offers no platform on this machine".into());
        }
        let table = *platform.cast::<*const cl_icd_dispatch>();
        let query = (*table).clGetPlatformInfo.ok_or("its dispatch table is empty")?;
        let mut text = [0u8; 1024];
        query(platform, CL_PLATFORM_VERSION, text.len(), text.as_mut_ptr().cast(), ptr::null_mut());
        let version = Version::find_in(&String::from_utf8_lossy(&text)).ok_or("it does not state its version")?;
        Ok(Functions { clGetPlatformIDs: Some(list), ..Functions::from_table(table, version) })
    }
}
