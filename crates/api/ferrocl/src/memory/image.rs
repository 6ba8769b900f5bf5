//! Images.

use std::marker::PhantomData;
use std::ops::Range;
use std::{any, array, fmt, mem, ptr};

use opencl_sys::*;

use super::rect::{ORIGIN, in_three, locate};
use super::zeroed_vec;
use crate::handle::{Handle, MemoryClass};
use crate::info::{Decode, read_bytes};
use crate::pixel::Format;
use crate::queue::enqueue;
use crate::{Buffer, Context, Driver, Error, Event, Pitch, Queue, Result, info};

/// A picture in [format](crate::pixel) `F`, of `[width, height]` pixels.
pub type Image2d<F> = Image<F, 2>;
/// A volume in [format](crate::pixel) `F`, of `[width, height, depth]` pixels.
pub type Image3d<F> = Image<F, 3>;

/// An [`Image2d`] or an [`Image3d`]. Clones share the memory.
///
/// The host's side of a transfer is a flat slice of channel values, row after row.
pub struct Image<F, const D: usize> {
    handle: Handle<MemoryClass>,
    context: Context,
    size: [usize; D],
    format: PhantomData<F>,
}

impl<F: Format, const D: usize> Image<F, D> {
    const TYPE: cl_mem_object_type = match D {
        2 => CL_MEM_OBJECT_IMAGE2D,
        3 => CL_MEM_OBJECT_IMAGE3D,
        _ => panic!("an image has two or three dimensions"),
    };

    fn format_name() -> String {
        any::type_name::<F>().replace("ferrocl::pixel::", "")
    }

    /// Whether the devices of `context` offer images of this format.
    pub fn is_supported(context: &Context) -> Result<bool> {
        if !context.devices()?.iter().any(|device| device.info(info::device::IMAGE_SUPPORT).unwrap_or(false)) {
            return Ok(false);
        }
        let blank = cl_image_format { image_channel_order: 0, image_channel_data_type: 0 };
        // SAFETY: `list!` passes room for as many formats as it asks for.
        let formats = unsafe {
            list!(context.driver(), clGetSupportedImageFormats(context.as_raw(), CL_MEM_READ_WRITE, Self::TYPE), blank)
        }?;
        Ok(formats.iter().any(|it| (it.image_channel_order, it.image_channel_data_type) == (F::ORDER, F::TYPE)))
    }

    fn allocate(context: &Context, size: [usize; D]) -> Result<Self> {
        if !Self::is_supported(context)? {
            let name = Self::format_name();
            return Err(Error::Unsupported(format!(
                "the device has no {D}D images of {name}; every device with images has Rgba<Unorm8> and Rgba<f32>"
            )));
        }
        let driver = context.driver();
        let format = cl_image_format { image_channel_order: F::ORDER, image_channel_data_type: F::TYPE };
        // SAFETY: the description is plain data, in which zero means unused. The image comes with one reference.
        unsafe {
            let mut description: cl_image_desc = mem::zeroed();
            description.image_type = Self::TYPE;
            [description.image_width, description.image_height, description.image_depth] = in_three(size);
            let raw = create!(
                driver,
                clCreateImage(context.as_raw(), CL_MEM_READ_WRITE, &format, &description, ptr::null_mut())
            )?;
            Ok(Self { handle: Handle::adopt(driver, raw), context: context.clone(), size, format: PhantomData })
        }
    }

    /// An image of zeros.
    pub fn zeroed(queue: &Queue, size: [usize; D]) -> Result<Self> {
        let image = Self::allocate(queue.context(), size)?;
        image.write(queue, &zeroed_vec(image.values())?)?;
        Ok(image)
    }

    /// A copy of `data`, which has no gaps.
    pub fn from_slice(queue: &Queue, size: [usize; D], data: &[F::Stored]) -> Result<Self> {
        let image = Self::allocate(queue.context(), size)?;
        image.write(queue, data).map(|()| image)
    }

    /// A copy of `data`, whose rows and slices lie `pitch` apart.
    pub fn from_pitched(queue: &Queue, size: [usize; D], data: &[F::Stored], pitch: Pitch) -> Result<Self> {
        let image = Self::allocate(queue.context(), size)?;
        image.write_pitched(queue, data, pitch).map(|()| image)
    }

    /// Wraps a C handle, adding a reference of its own. It fails if the image has another shape or format.
    ///
    /// # Safety
    /// `raw` must be a live, initialised image of `driver`.
    pub unsafe fn from_raw(driver: Driver, raw: cl_mem) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let handle = unsafe { Handle::<MemoryClass>::retain(driver, raw) }?;
        let query = |id| {
            // SAFETY: the image is alive, and `read_bytes` passes room for `size` bytes.
            read_bytes(|size, value, needed| unsafe { call!(driver, clGetImageInfo(raw, id, size, value, needed)) })
        };
        let format = [F::ORDER, F::TYPE].map(u32::to_ne_bytes);
        if handle.get::<u32>(CL_MEM_TYPE)? != Self::TYPE || query(CL_IMAGE_FORMAT)? != format.as_flattened() {
            return Err(Error::Invalid(format!("the object is not a {D}D image of {}", Self::format_name())));
        }
        let mut size = [0; D];
        for (side, id) in size.iter_mut().zip([CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH]) {
            *side = usize::decode(&query(id)?)?;
        }
        // SAFETY: the query names a context.
        Ok(Self { context: unsafe { Context::of(&handle, CL_MEM_CONTEXT) }?, handle, size, format: PhantomData })
    }

    /// The C handle, which is valid while this wrapper lives.
    pub fn as_raw(&self) -> cl_mem {
        self.handle.raw
    }

    queries!(memory, handle);

    /// The image's context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The width, the height and any depth, in pixels.
    pub fn size(&self) -> [usize; D] {
        self.size
    }

    fn values(&self) -> usize {
        self.size.iter().product::<usize>() * F::CHANNELS
    }

    /// Checks that `data` holds the image, and gives the row and slice pitches in bytes.
    fn layout(&self, queue: &Queue, data: &[F::Stored], pitch: Pitch) -> Result<[usize; 2]> {
        queue.context().check_same(&self.context, "the image")?;
        let pitch = if D == 2 { Pitch::rows(pitch.row) } else { pitch };
        if !pitch.row.is_multiple_of(F::CHANNELS) || !pitch.slice.is_multiple_of(F::CHANNELS) {
            return Err(Error::Invalid(format!("{pitch:?} must be whole pixels of {} elements", F::CHANNELS)));
        }
        let [width, height, depth] = in_three(self.size);
        pitch.in_bytes("the image's host data", [width * F::CHANNELS, height, depth], data)
    }

    /// Replaces the pixels with `data`, which has no gaps, and waits for that.
    pub fn write(&self, queue: &Queue, data: &[F::Stored]) -> Result<()> {
        Error::check_length("the image's host data", self.values(), data.len())?;
        self.write_pitched(queue, data, Pitch::default())
    }

    /// Replaces the pixels with `data`, whose rows and slices lie `pitch` apart, and waits for that.
    pub fn write_pitched(&self, queue: &Queue, data: &[F::Stored], pitch: Pitch) -> Result<()> {
        let ([row, slice], region) = (self.layout(queue, data, pitch)?, in_three(self.size));
        let (raw, from) = (self.as_raw(), data.as_ptr().cast_mut().cast());
        // SAFETY: `layout` checked that the data spans the region, and the call blocks.
        unsafe {
            enqueue!(
                queue,
                Some("write image"),
                clEnqueueWriteImage(raw, CL_TRUE, ORIGIN.as_ptr(), region.as_ptr(), row, slice, from)
            )
        }?
        .wait()
    }

    /// Copies the pixels into `data`, whose rows and slices lie `pitch` apart, and waits for that.
    pub fn read_pitched(&self, queue: &Queue, data: &mut [F::Stored], pitch: Pitch) -> Result<()> {
        let ([row, slice], region) = (self.layout(queue, data, pitch)?, in_three(self.size));
        let (raw, to) = (self.as_raw(), data.as_mut_ptr().cast());
        // SAFETY: `layout` checked that the data spans the region, and the call blocks.
        unsafe {
            enqueue!(
                queue,
                Some("read image"),
                clEnqueueReadImage(raw, CL_TRUE, ORIGIN.as_ptr(), region.as_ptr(), row, slice, to)
            )
        }
        .map(drop)
    }

    /// Copies the pixels into a new vector, and waits for that.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<F::Stored>> {
        let mut data = zeroed_vec(self.values())?;
        self.read_pitched(queue, &mut data, Pitch::default()).map(|()| data)
    }

    /// Starts to replace the pixels with those of `source`, which must be of the same size.
    pub fn copy_from(&self, queue: &Queue, source: &Self) -> Result<Event> {
        if self.size != source.size {
            return Err(Error::Invalid(format!("cannot copy an image of {:?} to one of {:?}", source.size, self.size)));
        }
        self.copy_rect_from(queue, [0; D], source, self.all())
    }

    /// Starts to copy a range of each side of `source` to the pixels from `origin` on, which it must not overlap.
    pub fn copy_rect_from(
        &self,
        queue: &Queue,
        origin: [usize; D],
        source: &Self,
        ranges: [Range<usize>; D],
    ) -> Result<Event> {
        [self, source].iter().try_for_each(|image| queue.context().check_same(&image.context, "the image"))?;
        let [start, size] = locate(source.size, &ranges)?;
        let [origin, _] =
            locate(self.size, &array::from_fn(|axis| origin[axis]..origin[axis].saturating_add(size[axis])))?;
        if size.contains(&0) {
            return queue.marker();
        }
        // SAFETY: both images are alive and of the queue's context.
        unsafe {
            let (from, to) = (source.as_raw(), self.as_raw());
            enqueue!(
                queue,
                Some("copy image"),
                clEnqueueCopyImage(from, to, start.as_ptr(), origin.as_ptr(), size.as_ptr())
            )
        }
    }

    /// Starts to replace the pixels with the channel values in `buffer`, which lie row after row with no gaps.
    pub fn copy_from_buffer(&self, queue: &Queue, buffer: &Buffer<F::Stored>) -> Result<Event> {
        self.copy_rect_from_buffer(queue, self.all(), buffer)
    }

    /// Starts to replace the elements of `buffer` with the pixels' channel values, row after row with no gaps.
    pub fn copy_to_buffer(&self, queue: &Queue, buffer: &Buffer<F::Stored>) -> Result<Event> {
        self.copy_rect_to_buffer(queue, self.all(), buffer)
    }

    /// As [`copy_from_buffer`](Self::copy_from_buffer), for a range of each side.
    pub fn copy_rect_from_buffer(
        &self,
        queue: &Queue,
        ranges: [Range<usize>; D],
        buffer: &Buffer<F::Stored>,
    ) -> Result<Event> {
        // SAFETY: `exchange` has checked both objects.
        self.exchange(queue, ranges, buffer, |offset, origin, size| unsafe {
            let (from, to, origin, size) = (buffer.as_raw(), self.as_raw(), origin.as_ptr(), size.as_ptr());
            enqueue!(queue, Some("copy to image"), clEnqueueCopyBufferToImage(from, to, offset, origin, size))
        })
    }

    /// As [`copy_to_buffer`](Self::copy_to_buffer), for a range of each side.
    pub fn copy_rect_to_buffer(
        &self,
        queue: &Queue,
        ranges: [Range<usize>; D],
        buffer: &Buffer<F::Stored>,
    ) -> Result<Event> {
        // SAFETY: `exchange` has checked both objects.
        self.exchange(queue, ranges, buffer, |offset, origin, size| unsafe {
            let (from, to, origin, size) = (self.as_raw(), buffer.as_raw(), origin.as_ptr(), size.as_ptr());
            enqueue!(queue, Some("copy from image"), clEnqueueCopyImageToBuffer(from, to, origin, size, offset))
        })
    }

    fn all(&self) -> [Range<usize>; D] {
        self.size.map(|side| 0..side)
    }

    /// Checks a copy to or from `buffer`. `enqueue` gets the buffer's offset in bytes, and the pixels' origin and size.
    fn exchange(
        &self,
        queue: &Queue,
        ranges: [Range<usize>; D],
        buffer: &Buffer<F::Stored>,
        enqueue: impl FnOnce(usize, [usize; 3], [usize; 3]) -> Result<Event>,
    ) -> Result<Event> {
        queue.context().check_same(&self.context, "the image")?;
        let [origin, size] = locate(self.size, &ranges)?;
        Error::check_length("the buffer of pixels", size.iter().product::<usize>() * F::CHANNELS, buffer.len())?;
        let _enqueuing = buffer.begin_command(queue)?;
        if buffer.is_empty() { queue.marker() } else { enqueue(buffer.offset() * size_of::<F::Stored>(), origin, size) }
    }
}

impl<F, const D: usize> Clone for Image<F, D> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), context: self.context.clone(), ..*self }
    }
}

impl<F, const D: usize> PartialEq for Image<F, D> {
    fn eq(&self, other: &Self) -> bool {
        self.handle.raw == other.handle.raw
    }
}

impl<F, const D: usize> Eq for Image<F, D> {}

impl<F: Format, const D: usize> fmt::Debug for Image<F, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image<{}>({:?}){:?}", Self::format_name(), self.as_raw(), self.size)
    }
}
