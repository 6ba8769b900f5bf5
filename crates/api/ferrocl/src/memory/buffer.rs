//! Buffers.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;
use std::{fmt, ptr};

use opencl_sys::*;

use super::host::Return;
use super::map::{Map, MapMut, Mappable};
use super::usage::{Enqueuing, Usage};
use super::{allocation_size, zeroed_vec};
use crate::element::zero;
use crate::handle::{Handle, MemoryClass};
use crate::queue::enqueue;
use crate::{Context, Driver, Element, Error, Event, Queue, Result, Transfer, Untyped};

/// An array in a device's memory, or a slice of one. Clones and slices share the memory.
pub struct Buffer<T> {
    pub(super) allocation: Arc<Allocation>,
    offset: usize,
    len: usize,
    element: PhantomData<T>,
}

pub(super) struct Allocation {
    pub handle: Handle<MemoryClass>,
    context: Context,
    usage: Usage,
    bytes: usize,
    pub lent_vec: Option<Return>,
}

impl<T: Element> Buffer<T> {
    fn whole_of(handle: Handle<MemoryClass>, context: Context, len: usize) -> Self {
        let (usage, bytes) = (Usage::default(), len * size_of::<T>());
        let allocation = Arc::new(Allocation { handle, context, usage, bytes, lent_vec: None });
        Self { allocation, offset: 0, len, element: PhantomData }
    }

    /// `data` must be null or point to `len` elements, for as long as `flags` lets the driver use them.
    pub(super) unsafe fn allocate(context: &Context, len: usize, data: *const T, flags: cl_mem_flags) -> Result<Self> {
        let (driver, size) = (context.driver(), allocation_size::<T>(len)?);
        let (flags, data) = if len == 0 || data.is_null() { (0, ptr::null()) } else { (flags, data) };
        // SAFETY: the caller vouches for the data, and the buffer comes with one reference.
        unsafe {
            let raw = create!(
                driver,
                clCreateBuffer(context.as_raw(), CL_MEM_READ_WRITE | flags, size, data.cast_mut().cast())
            )?;
            Ok(Self::whole_of(Handle::adopt(driver, raw), context.clone(), len))
        }
    }

    /// A copy of `data`, for use in the context of `queue`.
    pub fn from_slice(queue: &Queue, data: &[T]) -> Result<Self> {
        // SAFETY: the slice has that many elements, and the driver only reads them, during the call.
        unsafe { Self::allocate(queue.context(), data.len(), data.as_ptr(), CL_MEM_COPY_HOST_PTR) }
    }

    /// A buffer of zeros. It waits until `queue` has cleared it.
    pub fn zeroed(queue: &Queue, len: usize) -> Result<Self> {
        // SAFETY: it is filled before anyone else sees it.
        let buffer = unsafe { Self::uninit(queue, len) }?;
        buffer.fill_with(queue, &0u8)?.wait()?;
        Ok(buffer)
    }

    /// A buffer whose content is undefined.
    ///
    /// # Safety
    /// No element may be read or mapped before it has been written.
    pub unsafe fn uninit(queue: &Queue, len: usize) -> Result<Self> {
        // SAFETY: there is no data.
        unsafe { Self::allocate(queue.context(), len, ptr::null(), 0) }
    }

    /// Wraps a C handle, adding a reference of its own.
    ///
    /// # Safety
    /// `raw` must be a live, initialised buffer of `driver`. While a [`Map`] from this wrapper lives, nothing else may
    /// use the memory: no C code, and no wrapper from another call of `from_raw`. The same holds the other way round.
    pub unsafe fn from_raw(driver: Driver, raw: cl_mem) -> Result<Self> {
        // SAFETY: the caller vouches for the handle, and the query names a context.
        let (context, handle) = unsafe {
            let handle = Handle::retain(driver, raw)?;
            (Context::of(&handle, CL_MEM_CONTEXT)?, handle)
        };
        let len = handle.get::<usize>(CL_MEM_SIZE)? / size_of::<T>();
        Ok(Self::whole_of(handle, context, len))
    }

    /// The C handle of the [whole](Self::whole) buffer, which is valid while this wrapper lives.
    pub fn as_raw(&self) -> cl_mem {
        self.allocation.handle.raw
    }

    queries!(memory, allocation.handle);

    /// The buffer's context.
    pub fn context(&self) -> &Context {
        &self.allocation.context
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Some of the elements.
    ///
    /// Any slice can be read, written, copied and mapped. As a kernel's argument it must start at a multiple of the
    /// device's `MEM_BASE_ADDR_ALIGN` bits; otherwise pass [`whole`](Self::whole) and [`offset`](Self::offset).
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::Invalid(format!("{start}..{end} is not within a buffer of {} elements", self.len)));
        }
        Ok(Self { offset: self.offset + start, len: end - start, ..self.clone() })
    }

    /// The buffer that this is a slice of.
    pub fn whole(&self) -> Self {
        Self { offset: 0, len: self.allocation.bytes / size_of::<T>(), ..self.clone() }
    }

    /// The same bytes as elements of another type, such as a `Buffer<Float4>` as four times as many `f32`.
    ///
    /// The slice must start and end at a multiple of the new size. Bytes that were padding have unspecified values.
    pub fn cast<U: Element>(&self) -> Result<Buffer<U>> {
        let (cl_buffer_region { origin, size }, each) = (self.region(), size_of::<U>());
        let refuse = |problem| Err(Error::Invalid(format!("cannot cast `{}` to `{}`: {problem}", T::NAME, U::NAME)));
        if !origin.is_multiple_of(each) || !size.is_multiple_of(each) {
            return refuse(format!("{size} bytes from byte {origin} are not whole elements of {each} bytes"));
        }
        if align_of::<U>() > align_of::<T>() && !self.host_address()?.is_multiple_of(align_of::<U>()) {
            return refuse(format!("the host's memory is not aligned to {} bytes", align_of::<U>()));
        }
        Ok(Buffer {
            allocation: self.allocation.clone(),
            offset: origin / each,
            len: size / each,
            element: PhantomData,
        })
    }

    /// Where this slice starts in the [whole](Self::whole) buffer, in elements.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Whether the two share any byte.
    pub fn overlaps<U: Element>(&self, other: &Buffer<U>) -> bool {
        let (ours, theirs) = (self.region(), other.region());
        let end = (ours.origin + ours.size).min(theirs.origin + theirs.size);
        self.as_raw() == other.as_raw() && ours.origin.max(theirs.origin) < end
    }

    /// The buffer as an argument for a pointer to any type.
    pub fn untyped(&self) -> Untyped<'_, T> {
        Untyped(self)
    }

    fn region(&self) -> cl_buffer_region {
        cl_buffer_region { origin: self.offset * size_of::<T>(), size: self.len * size_of::<T>() }
    }

    #[inline]
    pub(crate) fn begin_command(&self, queue: &Queue) -> Result<Enqueuing<'_>> {
        queue.context().check_same(self.context(), "the buffer")?;
        self.allocation.usage.begin_command(queue)
    }

    /// An object that starts where this slice does, if the whole buffer does not.
    #[inline]
    pub(crate) fn sub_buffer(&self) -> Result<Option<Handle<MemoryClass>>> {
        if self.offset == 0 || self.len == 0 {
            return Ok(None);
        }
        let (driver, region) = (self.context().driver(), self.region());
        // SAFETY: the region outlives the call, and the object comes with one reference.
        unsafe {
            let region = ptr::from_ref(&region).cast();
            let raw = create!(driver, clCreateSubBuffer(self.as_raw(), 0, CL_BUFFER_CREATE_TYPE_REGION, region))?;
            Ok(Some(Handle::adopt(driver, raw)))
        }
    }

    /// Enqueues a command on this slice's bytes. OpenCL refuses empty ones, so a marker stands in for those.
    fn command(&self, queue: &Queue, enqueue: impl FnOnce(cl_mem, usize, usize) -> Result<Event>) -> Result<Event> {
        let _enqueuing = self.begin_command(queue)?;
        let region = self.region();
        if self.is_empty() { queue.marker() } else { enqueue(self.as_raw(), region.origin, region.size) }
    }

    /// `to` must have room for the elements until the command is over.
    unsafe fn enqueue_read(&self, queue: &Queue, blocking: cl_bool, to: *mut T) -> Result<Event> {
        // SAFETY: the caller vouches for the pointer.
        self.command(queue, |raw, origin, size| unsafe {
            enqueue!(queue, Some("read"), clEnqueueReadBuffer(raw, blocking, origin, size, to.cast()))
        })
    }

    /// `from` must hold the elements until the command is over.
    unsafe fn enqueue_write(&self, queue: &Queue, from: *const T) -> Result<Event> {
        // SAFETY: the caller vouches for the pointer.
        self.command(queue, |raw, origin, size| unsafe {
            enqueue!(queue, Some("write"), clEnqueueWriteBuffer(raw, CL_FALSE, origin, size, from.cast()))
        })
    }

    /// Copies the elements into `to`, which must be as long, and waits for that.
    pub fn read(&self, queue: &Queue, to: &mut [T]) -> Result<()> {
        Error::check_length("the slice to read into", self.len, to.len())?;
        // SAFETY: the slice is as long, and the call blocks.
        unsafe { self.enqueue_read(queue, CL_TRUE, to.as_mut_ptr()) }.map(drop)
    }

    /// Copies the elements into a new vector, and waits for that.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<T>> {
        let mut values = zeroed_vec(self.len)?;
        self.read(queue, &mut values)?;
        Ok(values)
    }

    /// Reads one element, and waits for that.
    pub fn get(&self, queue: &Queue, index: usize) -> Result<T> {
        let mut value = [zero()];
        self.slice(index..=index)?.read(queue, &mut value)?;
        Ok(value[0])
    }

    /// Replaces the elements with `from`, which must be as long, and waits for that.
    pub fn write(&self, queue: &Queue, from: &[T]) -> Result<()> {
        Error::check_length("the slice to write", self.len, from.len())?;
        // SAFETY: the slice is as long, and the call blocks until the driver is done with it.
        let written = self.command(queue, |raw, origin, size| unsafe {
            enqueue!(queue, Some("write"), clEnqueueWriteBuffer(raw, CL_TRUE, origin, size, from.as_ptr().cast()))
        });
        // A blocking write may return before the data is in place for other queues.
        written?.wait()
    }

    /// Starts to copy the elements into `to`, which must be as long.
    pub fn read_async(&self, queue: &Queue, to: Vec<T>) -> Result<Transfer<T>> {
        Error::check_length("the vector to read into", self.len, to.len())?;
        // SAFETY: the transfer owns the vector until the command is over.
        Transfer::start(queue, to, |to| unsafe { self.enqueue_read(queue, CL_FALSE, to) })
    }

    /// Starts to replace the elements with `from`, which must be as long.
    pub fn write_async(&self, queue: &Queue, from: Vec<T>) -> Result<Transfer<T>> {
        Error::check_length("the vector to write", self.len, from.len())?;
        // SAFETY: the transfer owns the vector until the command is over.
        Transfer::start(queue, from, |from| unsafe { self.enqueue_write(queue, from) })
    }

    /// The size of the pattern must divide that of an element.
    fn fill_with<P>(&self, queue: &Queue, pattern: &P) -> Result<Event> {
        let pattern = ptr::from_ref(pattern).cast();
        // SAFETY: the driver copies the pattern during the call.
        self.command(queue, |raw, origin, size| unsafe {
            enqueue!(queue, Some("fill"), clEnqueueFillBuffer(raw, pattern, size_of::<P>(), origin, size))
        })
    }

    /// Starts to set every element to `value`.
    pub fn fill(&self, queue: &Queue, value: T) -> Result<Event> {
        if self.is_empty() || (size_of::<T>().is_power_of_two() && size_of::<T>() <= 128) {
            return self.fill_with(queue, &value);
        }
        // OpenCL has no pattern of this size, so the first element is written and then doubled.
        let mut last = self.slice(..1)?.copy_from(queue, &Self::from_slice(queue, &[value])?)?;
        let mut done = 1;
        while done < self.len {
            let count = done.min(self.len - done);
            last = self.slice(done..done + count)?.copy_from(&queue.after([&last])?, &self.slice(..count)?)?;
            done += count;
        }
        Ok(last)
    }

    /// Starts to replace the elements with those of `source`, which must be as long and must not overlap them.
    pub fn copy_from(&self, queue: &Queue, source: &Self) -> Result<Event> {
        Error::check_length("the buffer to copy", self.len, source.len)?;
        let _enqueuing = source.begin_command(queue)?;
        // SAFETY: both buffers are alive and of the queue's context.
        self.command(queue, |raw, origin, size| unsafe {
            enqueue!(
                queue,
                Some("copy"),
                clEnqueueCopyBuffer(source.as_raw(), raw, source.region().origin, origin, size)
            )
        })
    }

    /// Lets the host read the elements, once every queue that has used the buffer has finished.
    pub fn map(&self, queue: &Queue) -> Result<Map<'_, T>> {
        // SAFETY: the slice has that many elements.
        unsafe { Map::new(self, queue, self.len, false) }
    }

    /// Lets the host read and write the elements, once every queue that has used the buffer has finished.
    pub fn map_mut(&self, queue: &Queue) -> Result<MapMut<'_, T>> {
        // SAFETY: the slice has that many elements.
        unsafe { Map::new(self, queue, self.len, true) }.map(MapMut)
    }
}

impl<T: Element> Mappable for Buffer<T> {
    fn usage(&self) -> &Usage {
        &self.allocation.usage
    }

    fn enqueue_map(&self, queue: &Queue, flags: cl_map_flags) -> Result<*mut c_void> {
        queue.context().check_same(self.context(), "the buffer")?;
        let (raw, cl_buffer_region { origin, size }, mut address) = (self.as_raw(), self.region(), ptr::null_mut());
        // SAFETY: the buffer is alive and of the queue's context.
        unsafe {
            queue.enqueue(Some("map"), |at| {
                create!(
                    queue.driver(),
                    clEnqueueMapBuffer(at.queue, raw, CL_TRUE, flags, origin, size, at.count, at.waits, at.event)
                )
                .map(|mapped| address = mapped)
            })
        }?;
        Ok(address)
    }

    unsafe fn enqueue_unmap(&self, queue: &Queue, address: *mut c_void) -> Result<Event> {
        // SAFETY: the caller vouches for the address.
        unsafe { enqueue!(queue, Some("unmap"), clEnqueueUnmapMemObject(self.as_raw(), address)) }
    }
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self { allocation: self.allocation.clone(), ..*self }
    }
}

impl<T: Element> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.as_raw(), self.offset, self.len) == (other.as_raw(), other.offset, other.len)
    }
}

impl<T: Element> Eq for Buffer<T> {}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({:?})[{}..{}]", T::NAME, self.as_raw(), self.offset, self.offset + self.len)
    }
}
