//! A stack for a kernel that needs more than its thread has left.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

use ferrocl_device::{Error, Result};

use crate::host::page_bytes;

const LARGEST_KEPT: usize = 32 << 20;

thread_local! {
    static KEPT: Cell<Option<Stack>> = const { Cell::new(None) };
    static BOUNDS: (usize, usize) = thread_bounds().unwrap_or_default();
}

fn thread_bounds() -> Option<(usize, usize)> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are used only after they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some((start as usize, start as usize + size))
}

/// Zero on a stack of unknown size, such as a coroutine's.
fn bytes_left() -> usize {
    let ((start, end), here) = (BOUNDS.with(|bounds| *bounds), 0_u8);
    let here = &raw const here as usize;
    if (start..end).contains(&here) { here - start } else { 0 }
}

/// A mapping whose first page is a guard.
pub struct Stack {
    start: *mut u8,
    length: usize,
}

impl Stack {
    /// None if the thread's own stack will do.
    #[inline]
    pub fn take(bytes: usize) -> Result<Option<Self>> {
        if bytes_left() >= bytes {
            return Ok(None);
        }
        let length = bytes.next_multiple_of(page_bytes()) + page_bytes();
        match KEPT.try_with(Cell::take).ok().flatten() {
            Some(stack) if stack.length >= length => Ok(Some(stack)),
            _ => Self::map(length).map(Some),
        }
    }

    fn map(length: usize) -> Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping touches no other memory.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(Error::OutOfMemory);
        }
        let stack = Self { start: start.cast(), length };
        // SAFETY: the page is the first of the new mapping.
        if unsafe { libc::mprotect(start, page_bytes(), libc::PROT_NONE) } != 0 {
            return Err(Error::OutOfMemory);
        }
        Ok(stack)
    }

    pub fn top(&self) -> *mut u8 {
        self.start.wrapping_add(self.length)
    }

    /// Leaves the stack to the thread's next kernel. A thread that is ending keeps nothing.
    pub fn keep(self) {
        if self.length <= LARGEST_KEPT {
            let _ = KEPT.try_with(|kept| kept.set(Some(self)));
        }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: this owns the mapping, and no kernel runs on it any more.
        unsafe { libc::munmap(self.start.cast(), self.length) };
    }
}
