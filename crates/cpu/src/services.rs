//! What a running kernel may ask of the driver.

use std::ffi::{CStr, c_void};
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};

use ferrocl_abi::launch::{Launch, Service};
use ferrocl_device::printf;

/// The [`Launch::context`].
#[derive(Default)]
pub struct Services {
    printed: AtomicBool,
}

impl Services {
    pub fn has_printed(&self) -> bool {
        self.printed.load(Ordering::Relaxed)
    }

    /// # Safety
    /// `record` must be that of a `printf` call.
    unsafe fn print(&self, record: *const u64) -> i64 {
        let text = |address| match address {
            0 => b"(null)".to_vec(),
            // SAFETY: the kernel passed this as a string.
            _ => unsafe { CStr::from_ptr(address as *const _) }.to_bytes().to_vec(),
        };
        let mut line = Vec::new();
        // SAFETY: a record begins with its length.
        let agreed = printf::format(unsafe { slice::from_raw_parts(record, *record as usize) }, &text, &mut line);
        printf::write(&line);
        self.printed.store(true, Ordering::Relaxed);
        if agreed { 0 } else { -1 }
    }
}

/// # Safety
/// Only generated code calls this, with its own launch record.
pub unsafe extern "C" fn serve(launch: *const Launch, service: u32, request: *mut c_void) -> i64 {
    // SAFETY: the context outlives the launch, and the compiler lays out each request as its service expects.
    unsafe {
        let services = &*(*launch).context.cast::<Services>();
        if service == Service::Printf as u32 { services.print(request.cast()) } else { -1 }
    }
}
