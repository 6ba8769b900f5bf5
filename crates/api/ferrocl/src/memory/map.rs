//! Device memory seen as a slice.

use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::{fmt, slice};

use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE, cl_map_flags};

use super::usage::Usage;
use crate::{Element, Error, Event, Queue, Result};

pub(super) trait Mappable: Sync {
    fn usage(&self) -> &Usage;
    /// Maps all of it, and returns when that is done.
    fn enqueue_map(&self, queue: &Queue, flags: cl_map_flags) -> Result<*mut c_void>;
    /// `address` must come from `enqueue_map`, and not be used afterwards.
    unsafe fn enqueue_unmap(&self, queue: &Queue, address: *mut c_void) -> Result<Event>;
}

/// Memory that the host can read as a slice until this is dropped.
///
/// Meanwhile every command on that memory, or on another slice of the same buffer, fails with [`Error::Mapped`]. If the
/// map is leaked, that lasts for ever.
pub struct Map<'a, T> {
    memory: &'a dyn Mappable,
    queue: Queue,
    /// Null if the memory is empty.
    address: *mut c_void,
    len: usize,
    element: std::marker::PhantomData<T>,
}

// SAFETY: a map is a reference to elements, and any thread may unmap.
unsafe impl<T: Element> Send for Map<'_, T> {}
// SAFETY: a shared map only reads.
unsafe impl<T: Element> Sync for Map<'_, T> {}

impl<'a, T: Element> Map<'a, T> {
    /// `memory` must hold `len` elements.
    pub(super) unsafe fn new(memory: &'a dyn Mappable, queue: &Queue, len: usize, mutable: bool) -> Result<Self> {
        memory.usage().begin_map(mutable)?;
        let address = std::ptr::null_mut();
        let mut map = Self { memory, queue: queue.clone(), address, len, element: std::marker::PhantomData };
        if len > 0 {
            map.address = memory.enqueue_map(queue, if mutable { CL_MAP_READ | CL_MAP_WRITE } else { CL_MAP_READ })?;
            if map.address.is_null() || !map.address.cast::<T>().is_aligned() {
                return Err(Error::Unsupported(format!(
                    "the driver's map is not aligned for `{}`; read it instead",
                    T::NAME
                )));
            }
        }
        Ok(map)
    }

    fn start(&self) -> *mut T {
        NonNull::new(self.address.cast()).unwrap_or(NonNull::dangling()).as_ptr()
    }
}

impl<T: Element> Deref for Map<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are mapped and aligned, and `Usage` keeps commands and mutable maps away.
        unsafe { slice::from_raw_parts(self.start(), self.len) }
    }
}

impl<T> Drop for Map<'_, T> {
    fn drop(&mut self) {
        if !self.address.is_null() {
            // SAFETY: the address came from `enqueue_map`, and no reference to it outlives the map.
            let unmapped = unsafe { self.memory.enqueue_unmap(&self.queue, self.address) };
            // While the driver may still be copying, the memory stays shut.
            if unmapped.is_ok_and(|event| self.queue.settle(&event).is_err()) {
                return;
            }
        }
        self.memory.usage().end_map();
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for Map<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

/// A [`Map`] that the host can also write. It is the only map of its memory.
#[derive(Debug)]
pub struct MapMut<'a, T: Element>(pub(super) Map<'a, T>);

impl<T: Element> Deref for MapMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Element> DerefMut for MapMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the elements are mapped for writing, and `Usage` keeps commands and all other maps away.
        unsafe { slice::from_raw_parts_mut(self.0.start(), self.0.len) }
    }
}
