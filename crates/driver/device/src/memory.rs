//! What is asked of a device's allocator, and host memory that needs no device.

use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, Resource, Result};

/// The bytes on each side of an allocation that belong to nothing else. Kernels written on GPUs get away with small
/// slips, such as a range that was rounded up, or a stencil that reads its neighbour at the edge.
pub const GUARD_BYTES: u64 = 1024;
/// Programs such as FFmpeg keep counters in a small buffer that they never clear, as most drivers' new memory is zero.
pub const LARGEST_ZEROED: u64 = 64 << 10;

#[derive(Clone, Copy, Debug)]
pub struct MemoryRequest {
    pub size: u64,
    /// A power of two, and at least [`ALIGNMENT`](crate::ALIGNMENT).
    pub alignment: u64,
    pub residence: Residence,
    pub owner: Owner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// The device's own memory, which the host reaches only if the device shares the host's.
    Device,
    /// Host memory that kernels reach at the same address.
    Host,
    /// Memory with one address on the host and on all devices, whose pages move to whichever touches them.
    Managed,
}

/// Whose data memory holds, such as one context's. Memory is cleared before it goes from one owner to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(u64);

impl Owner {
    /// For a device's own records, which hold nothing of the program's.
    pub const DRIVER: Self = Self(0);

    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Zeroed host memory, with guards, whose pages cost nothing until they are written.
pub struct PageableMemory {
    start: usize,
    length: usize,
}

impl PageableMemory {
    pub fn new(size: u64) -> Result<Self> {
        let length = size.checked_add(2 * GUARD_BYTES).ok_or(Error::OutOfMemory)? as usize;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, kind, -1, 0) };
        if start == libc::MAP_FAILED { Err(Error::OutOfMemory) } else { Ok(Self { start: start as usize, length }) }
    }

    /// Gives the pages back to the system, and keeps their addresses.
    ///
    /// # Safety
    /// Nothing may need the content, and no device may have pinned it.
    pub unsafe fn discard(&self) {
        // SAFETY: the range is ours, and the caller vouches for its content.
        unsafe { libc::madvise(self.start as *mut _, self.length, libc::MADV_DONTNEED) };
    }
}

impl Resource for PageableMemory {
    fn address(&self) -> u64 {
        self.start as u64 + GUARD_BYTES
    }
}

impl Drop for PageableMemory {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and nothing uses it any more.
        unsafe { libc::munmap(self.start as *mut _, self.length) };
    }
}
