//! The OpenCL layer behind `ferrocl profile` and `ferrocl explain`: a library that the ICD loader puts between a program and any vendor's
//! driver.
//!
//! It turns profiling on for each queue, gives each command an event, and asks for the event's times once the command
//! has ended. It also notes sources, options, arguments, allocations, waits and failures.
//!
//! It writes [records](record) as things happen and adds nothing up, so a crash loses nothing that it knew.

#[macro_use]
mod call;
mod commands;
mod extensions;
mod functions;
mod kernels;
mod log;
mod memory;
mod next;
mod objects;
mod programs;
mod queues;
pub mod record;
mod transfers;
pub mod values;

use std::ffi::c_void;
use std::sync::OnceLock;
use std::{mem, ptr};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_layer::{CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100, CL_LAYER_NAME};
use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS};

struct Tables {
    /// What lies below this layer.
    below: cl_icd_dispatch,
    /// The same, but with queues that always time their commands.
    timed: cl_icd_dispatch,
    own: cl_icd_dispatch,
}

// SAFETY: the tables hold only the addresses of functions.
unsafe impl Send for Tables {}
// SAFETY: as above.
unsafe impl Sync for Tables {}

static TABLES: OnceLock<Tables> = OnceLock::new();

fn tables() -> &'static Tables {
    TABLES.get().expect("the loader has the layer's functions from clInitLayer")
}

/// Answers a `clGet*Info` call.
///
/// # Safety
/// `value` must be null or have room for `room` bytes, and `needed` must be null or valid.
unsafe fn answer<T>(items: &[T], room: usize, value: *mut c_void, needed: *mut usize) -> i32 {
    let size = size_of_val(items);
    if !value.is_null() && room < size {
        return CL_INVALID_VALUE;
    }
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        if !value.is_null() {
            ptr::copy_nonoverlapping(items.as_ptr().cast::<u8>(), value.cast(), size);
        }
        if let Some(needed) = needed.as_mut() {
            *needed = size;
        }
    }
    CL_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(query: u32, room: usize, value: *mut c_void, needed: *mut usize) -> i32 {
    // SAFETY: the loader passes valid pointers.
    unsafe {
        match query {
            CL_LAYER_API_VERSION => answer(&[CL_LAYER_API_VERSION_100], room, value, needed),
            CL_LAYER_NAME => answer(b"Ferrocl profiler\0", room, value, needed),
            _ => CL_INVALID_VALUE,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    entries: u32,
    target: *const cl_icd_dispatch,
    own_entries: *mut u32,
    own: *mut *const cl_icd_dispatch,
) -> i32 {
    if target.is_null() || own_entries.is_null() || own.is_null() || !record::start() {
        return CL_INVALID_VALUE;
    }
    let entries = (entries as usize).min(size_of::<cl_icd_dispatch>() / size_of::<usize>());
    // SAFETY: a table is an array of nullable addresses, of which the loader's has `entries`.
    unsafe {
        let mut below: cl_icd_dispatch = mem::zeroed();
        ptr::copy_nonoverlapping(target.cast::<usize>(), (&raw mut below).cast(), entries);
        keep_loaded(*target.cast());
        let timed = queues::always_timed(below);
        // A second loader, such as the one in PyOpenCL's wheel, can share the first one's table: each object brings
        // its own driver's functions.
        let tables = TABLES.get_or_init(|| Tables { below, timed, own: functions::observed(timed) });
        (*own_entries, *own) = (entries as u32, &tables.own);
    }
    CL_SUCCESS
}

/// Newer loaders demand this and [`clDeinitLayer`].
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    entries: u32,
    target: *const cl_icd_dispatch,
    own_entries: *mut u32,
    own: *mut *const cl_icd_dispatch,
    _properties: *const u64,
) -> i32 {
    // SAFETY: the loader vouches for the same as there.
    unsafe { clInitLayer(entries, target, own_entries, own) }
}

/// The loader lasts until the process exits, and by then the last events have been collected.
#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> i32 {
    CL_SUCCESS
}

/// Some programs close the loader while the layer still has events to ask about.
fn keep_loaded(function: *const c_void) {
    // SAFETY: `dladdr` takes any address, and leaves a name that is null or valid.
    unsafe {
        let mut library: libc::Dl_info = mem::zeroed();
        libc::dladdr(function, &mut library);
        libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
    }
}
