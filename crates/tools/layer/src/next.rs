//! The layer's own queries to the driver.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl_sys::CL_SUCCESS;

pub type Query = Option<unsafe extern "C" fn(*mut c_void, u32, usize, *mut c_void, *mut usize) -> i32>;

/// # Safety
/// `handle` must be alive, and of the kind that `query` takes.
pub unsafe fn number<T: Default>(query: Query, handle: u64, name: u32) -> Option<T> {
    let mut value = T::default();
    // SAFETY: the caller vouches for the handle, and the driver writes no more than the given size.
    let code = unsafe { query?(handle as _, name, size_of::<T>(), (&raw mut value).cast(), null_mut()) };
    (code == CL_SUCCESS).then_some(value)
}

/// # Safety
/// As for [`number`].
pub unsafe fn text(query: Query, handle: u64, name: u32) -> String {
    let Some(query) = query else { return String::new() };
    let mut size = 0;
    // SAFETY: as in `number`.
    let bytes = unsafe {
        query(handle as _, name, 0, null_mut(), &mut size);
        let mut bytes = vec![0u8; size];
        query(handle as _, name, size, bytes.as_mut_ptr().cast(), null_mut());
        bytes
    };
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().to_owned()
}
