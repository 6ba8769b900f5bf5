//! The other driver's objects as Rust values.
//!
//! `cl_khr_icd` makes every object start with the address of its driver's functions, so no loader is in between.

/// Calls a function of the driver that made `$object`, and checks the code that it returns.
macro_rules! call {
    ($object:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let function = (*$crate::driver::functions_of($object)).$name;
        $crate::driver::check(stringify!($name), function.map(|function| function($($argument),*)))
    }};
}

/// Calls a function whose last parameter takes the code. The new object is released by `$release`.
macro_rules! create {
    ($object:expr, $name:ident($($argument:expr),* $(,)?), $release:ident) => {{
        let (functions, mut code) = ($crate::driver::functions_of($object), opencl_sys::CL_SUCCESS);
        let made = (*functions).$name.map(|function| function($($argument,)* &mut code));
        $crate::driver::check(stringify!($name), made.map(|_| code))
            .and_then(|()| $crate::driver::Owned::new(stringify!($name), made, (*functions).$release))
    }};
}

mod context;
mod platform;
mod program;
mod queue;

use std::ffi::c_void;
use std::sync::OnceLock;
use std::{fmt, ptr};

use bytemuck::Pod;
pub use context::{Context, Memory, Sampler};
use ferrocl_os::exit::{self, Hold};
use ferrocl_os::process;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
pub use platform::{DeviceId, Platform, load};
pub use program::{Kernel, Program};
pub use queue::{Event, Queue, Rows};

pub type Result<T> = std::result::Result<T, Refusal>;

/// A call that failed.
#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    pub function: &'static str,
    pub code: cl_int,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the wrapped driver's {} gave error {}", self.function, self.code)
    }
}

impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.to_string()
    }
}

impl From<Refusal> for ferrocl_device::Error {
    fn from(refusal: Refusal) -> Self {
        match refusal.code {
            CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => Self::OutOfMemory,
            _ => Self::OutOfResources(refusal.to_string()),
        }
    }
}

/// `code` is absent if the driver lacks the function.
fn check(function: &'static str, code: Option<cl_int>) -> Result<()> {
    match code.unwrap_or(CL_INVALID_OPERATION) {
        CL_SUCCESS => Ok(()),
        code => Err(Refusal { function, code }),
    }
}

/// The table of an older driver is shorter, so only the entries of its version may be read.
///
/// # Safety
/// `object` must be a live object of an installable driver.
unsafe fn functions_of(object: *mut c_void) -> *const cl_icd_dispatch {
    // SAFETY: the caller vouches for the object.
    unsafe { *object.cast() }
}

/// The generation of the process that loaded the drivers.
static LOADED_IN: OnceLock<u32> = OnceLock::new();

/// A child of `fork` has none of a driver's threads, so it must not call the driver.
pub fn is_inherited() -> bool {
    LOADED_IN.get().is_some_and(|&generation| generation != process::generation())
}

/// Follows a call in which a driver may have registered exit handlers. Those then run after all that has a [`Hold`].
pub fn note_use() {
    exit::watch();
    exit::close_at_exit();
}

type Release = Option<unsafe extern "C" fn(*mut c_void) -> cl_int>;

/// One reference to an object.
struct Owned {
    raw: *mut c_void,
    release: Release,
}

// SAFETY: OpenCL's objects may be used on any thread. Setting a kernel's arguments takes `&mut`.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Owned {
    /// # Safety
    /// `made` must be null, or a reference that `release` gives up.
    unsafe fn new(function: &'static str, made: Option<*mut c_void>, release: Release) -> Result<Self> {
        let raw = made.filter(|raw| !raw.is_null()).ok_or(Refusal { function, code: CL_OUT_OF_RESOURCES })?;
        Ok(Self { raw, release })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // Once the exit has begun, the driver may have torn itself down.
        if let Some(release) = self.release
            && !is_inherited()
            && let Some(_hold) = Hold::optional()
        {
            // SAFETY: the reference is ours.
            unsafe { release(self.raw) };
        }
    }
}

/// One of the `clGet*Info` functions, with its object.
pub trait Query {
    /// # Safety
    /// `place` must be null or have `room` bytes, and `size` must be null or a place for a size.
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()>;

    fn value<T: Pod>(&self, name: u32) -> Result<T> {
        let mut value = T::zeroed();
        // SAFETY: the place has this size, and any bytes make a `T`.
        unsafe { self.ask(name, size_of::<T>(), (&raw mut value).cast(), ptr::null_mut()) }?;
        Ok(value)
    }

    fn list<T: Pod>(&self, name: u32) -> Result<Vec<T>> {
        let mut size = 0;
        // SAFETY: there is no place but that for the size.
        unsafe { self.ask(name, 0, ptr::null_mut(), &mut size) }?;
        let mut items = vec![T::zeroed(); size.div_ceil(size_of::<T>())];
        if size > 0 {
            // SAFETY: the items have at least this size, and any bytes make a `T`.
            unsafe { self.ask(name, size, items.as_mut_ptr().cast(), ptr::null_mut()) }?;
        }
        Ok(items)
    }

    fn text(&self, name: u32) -> Result<String> {
        Ok(text_of(&self.list(name)?))
    }

    /// False if the driver does not know the query.
    fn is_set(&self, name: u32) -> bool {
        self.value::<cl_uint>(name).is_ok_and(|value| value != 0)
    }
}

/// The bytes before the first zero.
pub fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

/// Calls a function that lists things, once for their number and once for the things.
fn listed<T: Clone>(blank: T, list: impl Fn(cl_uint, *mut T, *mut cl_uint) -> Result<()>) -> Result<Vec<T>> {
    let mut count = 0;
    list(0, ptr::null_mut(), &mut count)?;
    let mut items = vec![blank; count as usize];
    if count > 0 {
        list(count, items.as_mut_ptr(), ptr::null_mut())?;
    }
    Ok(items)
}
