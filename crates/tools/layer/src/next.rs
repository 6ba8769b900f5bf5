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
    // SAFETY: as in `number`.
    trimmed(&bytes(|room, value, needed| Some(unsafe { query?(handle as _, name, room, value, needed) })))
}

/// Asks for the size of an answer, and then for the answer. It is empty if there is none.
pub fn bytes(ask: impl Fn(usize, *mut c_void, *mut usize) -> Option<i32>) -> Vec<u8> {
    let mut size = 0;
    if ask(0, null_mut(), &mut size) != Some(CL_SUCCESS) {
        return Vec::new();
    }
    // Drivers store whole words through the pointer, so it must be aligned.
    let mut words = vec![0u64; size.div_ceil(8)];
    ask(size, words.as_mut_ptr().cast(), null_mut());
    words.into_iter().flat_map(u64::to_ne_bytes).take(size).collect()
}

pub fn trimmed(text: &[u8]) -> String {
    String::from_utf8_lossy(text).trim_end_matches('\0').trim().to_owned()
}
