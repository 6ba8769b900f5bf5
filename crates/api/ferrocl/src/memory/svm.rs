//! Shared virtual memory.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use opencl_sys::*;

use super::allocation_size;
use super::map::{Map, MapMut, Mappable};
use super::usage::{Enqueuing, Usage};
use crate::element::zero;
use crate::queue::enqueue;
use crate::{Code, Context, Element, Error, Event, Queue, Result, info};

/// An array that has the same address on the host and on the devices, so that it can hold pointers. Clones share it.
///
/// The host reaches it through maps. Dropping the last clone waits for the queues that have used it.
#[derive(Clone)]
pub struct Svm<T> {
    allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<T>,
}

struct Allocation {
    context: Context,
    address: *mut c_void,
    usage: Usage,
}

// SAFETY: the memory is reached only through maps and commands, which `Usage` keeps apart.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        // Unlike a buffer, this memory is freed even if a command is using it.
        if let (Ok(()), Some(free)) = (self.usage.settle(), self.context.driver().functions().clSVMFree) {
            // SAFETY: it came from `clSVMAlloc`, and no map or command is left.
            unsafe { free(self.context.as_raw(), self.address) };
        }
    }
}

impl<T: Element> Svm<T> {
    fn filled(queue: &Queue, len: usize, value: impl Fn(usize) -> T) -> Result<Self> {
        if queue.device().info(info::device::SVM_CAPABILITIES).unwrap_or(0) == 0 {
            let name = queue.device().name()?;
            return Err(Error::Unsupported(format!("{name} has no shared virtual memory; use a Buffer")));
        }
        let (context, size) = (queue.context().clone(), allocation_size::<T>(len)?);
        // SAFETY: the context is alive. Alignment zero suits the largest vector.
        let address = unsafe { function!(queue.driver(), clSVMAlloc)?(context.as_raw(), CL_MEM_READ_WRITE, size, 0) };
        if address.is_null() {
            return Err(Error::Call { call: "clSVMAlloc", code: Code::MEM_OBJECT_ALLOCATION_FAILURE });
        }
        let allocation = Arc::new(Allocation { context, address, usage: Usage::default() });
        let svm = Self { allocation, len, element: PhantomData };
        let map = svm.map_mut(queue)?;
        for index in 0..len {
            // SAFETY: the element is mapped and aligned. It is not yet initialised, so no reference to it is made.
            unsafe { svm.as_ptr().add(index).write(value(index)) };
        }
        drop(map);
        Ok(svm)
    }

    /// A copy of `data`, for use in the context of `queue`.
    pub fn from_slice(queue: &Queue, data: &[T]) -> Result<Self> {
        Self::filled(queue, data.len(), |index| data[index])
    }

    /// An array of zeros.
    pub fn zeroed(queue: &Queue, len: usize) -> Result<Self> {
        Self::filled(queue, len, |_| zero())
    }

    /// The address of the first element, for the host and for kernels alike.
    pub fn as_ptr(&self) -> *mut T {
        self.allocation.address.cast()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Lets the host read the elements, once every queue that has used them has finished.
    pub fn map(&self, queue: &Queue) -> Result<Map<'_, T>> {
        // SAFETY: the allocation has that many elements.
        unsafe { Map::new(self, queue, self.len, false) }
    }

    /// Lets the host read and write the elements, once every queue that has used them has finished.
    pub fn map_mut(&self, queue: &Queue) -> Result<MapMut<'_, T>> {
        // SAFETY: the allocation has that many elements.
        unsafe { Map::new(self, queue, self.len, true) }.map(MapMut)
    }

    fn check_context(&self, queue: &Queue) -> Result<()> {
        queue.context().check_same(&self.allocation.context, "the shared memory")
    }

    pub(crate) fn begin_command(&self, queue: &Queue) -> Result<Enqueuing<'_>> {
        self.check_context(queue)?;
        self.allocation.usage.begin_command(queue)
    }
}

impl<T: Element> Mappable for Svm<T> {
    fn usage(&self) -> &Usage {
        &self.allocation.usage
    }

    fn enqueue_map(&self, queue: &Queue, flags: cl_map_flags) -> Result<*mut c_void> {
        self.check_context(queue)?;
        let (address, size) = (self.allocation.address, self.len * size_of::<T>());
        // SAFETY: the range is one allocation of the queue's context.
        unsafe { enqueue!(queue, Some("map"), clEnqueueSVMMap(CL_TRUE, flags, address, size)) }.map(|_| address)
    }

    unsafe fn enqueue_unmap(&self, queue: &Queue, address: *mut c_void) -> Result<Event> {
        // SAFETY: the caller vouches for the address.
        unsafe { enqueue!(queue, Some("unmap"), clEnqueueSVMUnmap(address)) }
    }
}

impl<T: Element> PartialEq for Svm<T> {
    fn eq(&self, other: &Self) -> bool {
        self.as_ptr() == other.as_ptr()
    }
}

impl<T: Element> Eq for Svm<T> {}

impl<T: Element> fmt::Debug for Svm<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Svm<{}>({:?})[..{}]", T::NAME, self.as_ptr(), self.len)
    }
}
