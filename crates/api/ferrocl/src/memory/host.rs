//! Buffers over memory that the host allocated.
//!
//! The driver may use such memory until it calls the buffer's destructor callback, which can be long after the last
//! wrapper is gone. So that callback owns it.

use std::any::Any;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{ptr, slice};

use opencl_sys::{CL_MEM_HOST_PTR, CL_MEM_USE_HOST_PTR, cl_mem};

use crate::signal::lock;
use crate::{Buffer, Element, Queue, Result};

/// How long a driver gets to destroy a buffer that nothing uses. After that, copying is quicker.
const PATIENCE: Duration = Duration::from_millis(200);

type Owner = Box<dyn Any + Send>;

/// Where a `Vec` comes back when the driver is done with it.
pub(super) struct Return(Mutex<Receiver<Owner>>);

struct Loan<O> {
    owner: O,
    back: Sender<Owner>,
}

unsafe extern "C" fn end_loan<O: Send + 'static>(_: cl_mem, loan: *mut c_void) {
    // SAFETY: `loan` is the box of `Buffer::lend`, and the driver calls once.
    let Loan { owner, back } = *unsafe { Box::from_raw(loan.cast::<Loan<O>>()) };
    // If nobody is waiting for the owner, it is dropped here, on a thread of the driver's.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(back.send(Box::new(owner)))));
}

impl<T: Element> Buffer<T> {
    /// A buffer over the memory of `data`. A CPU device works on it in place, and another may keep a copy of its own.
    /// [`map`](Self::map) shows the elements, and [`into_vec`](Self::into_vec) gives them back.
    pub fn from_vec(queue: &Queue, data: Vec<T>) -> Result<Self> {
        let (mut buffer, returned) = Self::lend(queue, data)?;
        if let Some(allocation) = Arc::get_mut(&mut buffer.allocation) {
            allocation.lent_vec = Some(Return(Mutex::new(returned)));
        }
        Ok(buffer)
    }

    /// As [`from_vec`](Self::from_vec), for anything that owns elements, such as a mapped file. It is dropped when the
    /// driver is done with it, perhaps on a thread of the driver's.
    pub fn from_owner(queue: &Queue, owner: impl AsMut<[T]> + Send + 'static) -> Result<Self> {
        Self::lend(queue, owner).map(|(buffer, _)| buffer)
    }

    /// As [`from_vec`](Self::from_vec), for memory that stays another's, such as a C library's.
    ///
    /// # Safety
    /// `data` must point to `len` elements, which may be read and written. Nothing else may use or free them until all
    /// commands on the buffer have ended and all its clones are dropped. They hold the results only after a map.
    pub unsafe fn from_host_pointer(queue: &Queue, data: *mut T, len: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the memory.
        unsafe { Self::allocate(queue.context(), len, data, CL_MEM_USE_HOST_PTR) }
    }

    fn lend<O: AsMut<[T]> + Send + 'static>(queue: &Queue, owner: O) -> Result<(Self, Receiver<Owner>)> {
        let (back, returned) = mpsc::channel();
        let loan = Box::into_raw(Box::new(Loan { owner, back }));
        // SAFETY: nothing moves or uses the owner again until the loan ends. The callback ends it, unless a call fails;
        // and then the buffer is released, before any command has used it.
        unsafe {
            let elements = (*loan).owner.as_mut();
            let lent = Self::from_host_pointer(queue, elements.as_mut_ptr(), elements.len()).and_then(|buffer| {
                let raw = buffer.as_raw();
                call!(queue.driver(), clSetMemObjectDestructorCallback(raw, Some(end_loan::<O>), loan.cast()))?;
                Ok((buffer, returned))
            });
            lent.inspect_err(|_| drop(Box::from_raw(loan)))
        }
    }

    /// The elements, once every queue that has used the buffer has finished. Nothing is copied on the host if this is
    /// the last clone of a whole buffer that [`from_vec`](Self::from_vec) made, with this type.
    pub fn into_vec(mut self, queue: &Queue) -> Result<Vec<T>> {
        let (len, address) = (self.len(), self.host_address()?);
        let is_whole = address != 0 && self == self.whole();
        let lent = Arc::get_mut(&mut self.allocation).filter(|_| is_whole).and_then(|it| it.lent_vec.take());
        // A map also brings the host's memory up to date.
        let map = self.map(queue)?;
        let Some(Return(returned)) = lent else { return Ok(map.to_vec()) };
        drop(map);
        // An unmap that has not stopped leaves the memory shut.
        drop(self.begin_command(queue)?);
        drop(self);
        let _owner = match lock(&returned).recv_timeout(PATIENCE).map(<Box<dyn Any + Send>>::downcast) {
            Ok(Ok(data)) => return Ok(*data),
            other => other,
        };
        // SAFETY: the vector has not moved its elements, and no command is left. It lives for as long as `returned`
        // or `_owner` does.
        Ok(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance::<T>(address), len) }.to_vec())
    }

    /// Zero, unless the buffer lies over the host's memory.
    pub(super) fn host_address(&self) -> Result<usize> {
        self.allocation.handle.get(CL_MEM_HOST_PTR)
    }
}
