//! Images. To the runtime their pixels are rows in a buffer, but a driver's kernels take only its own images.
//!
//! So each view has a *shadow*: an image of the driver, which caches the pixels. It is filled when a kernel takes it
//! and the buffer is newer. What a kernel writes stays there until another command uses those bytes of the buffer. A
//! chain of kernels thus copies nothing.
//!
//! States change when commands are submitted. That order agrees with the one in which they run wherever the program
//! has asked for one. But two queues that only read need no order, so each must wait for a copy that the other began.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use ferrocl_abi::program::ImageShape;
use ferrocl_device::{Error, Extent, ImageFormat, ImageView, Result, Token};
use ferrocl_os::exit::Hold;
use ferrocl_os::process::lock;
use opencl_sys::*;

use crate::buffer::Buffer;
use crate::driver::{self, Context, Event, Memory, Query, Queue, Rows};
use crate::transfer;

const FLAT_TYPES: [cl_mem_object_type; 2] = [CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY];
const OTHER_TYPES: [cl_mem_object_type; 4] =
    [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE3D];

/// The formats that the runtime knows, and the driver has for every type of image that they suit.
pub fn formats(context: &Context) -> driver::Result<Vec<ImageFormat>> {
    let mut formats = ImageFormat::built_in();
    let is_in = |list: &[[u32; 2]], format: &ImageFormat| list.contains(&[format.order, format.data_type]);
    for image_type in FLAT_TYPES.into_iter().chain(OTHER_TYPES) {
        let readable = context.image_formats(CL_MEM_READ_ONLY, image_type)?;
        formats.retain(|format| {
            is_in(&readable, format) || (format.order == CL_DEPTH && !FLAT_TYPES.contains(&image_type))
        });
    }
    let writable = context.image_formats(CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D)?;
    for format in &mut formats {
        format.is_writable &= is_in(&writable, format);
    }
    Ok(formats)
}

/// The shadows of one buffer.
#[derive(Default)]
pub struct Images {
    /// Keeps the commands on a plain buffer away from the lock.
    are_any: AtomicBool,
    shadows: Mutex<Vec<Shadow>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The buffer has newer pixels.
    Stale,
    Clean,
    /// The shadow has.
    Dirty,
}

struct Shadow {
    token: u64,
    /// False once the runtime has dropped the token. The buffer may still need the pixels.
    is_viewed: bool,
    image: Arc<Memory>,
    /// The driver's buffer under an image of a buffer.
    storage: Option<Memory>,
    /// A 2D image through which the layers of a 1D array pass. NVIDIA's driver copies only the first to or from a buffer.
    rows: Option<Memory>,
    /// As the driver counts them: the layers of a 1D array are rows.
    pixels: Extent,
    pixel_bytes: u64,
    offset: u64,
    row_pitch: u64,
    slice_pitch: u64,
    state: State,
    /// The last copy, unless it is known to have ended, and the state that it found.
    copy: Option<(Arc<Event>, State)>,
}

/// The object in a token.
struct View(Arc<Images>, u64);

impl Drop for View {
    fn drop(&mut self) {
        if !driver::is_inherited()
            && let Some(_hold) = Hold::optional()
        {
            lock(&self.0.shadows).iter_mut().filter(|it| it.token == self.1).for_each(|it| it.is_viewed = false);
            drop(self.0.settled());
        }
    }
}

impl Images {
    pub fn add(self: &Arc<Self>, context: &Context, view: &ImageView<'_>) -> Result<Token> {
        static NEXT_TOKEN: AtomicU64 = AtomicU64::new(1);
        let token = NEXT_TOKEN.fetch_add(1, Ordering::Relaxed);
        let shadow = Shadow::new(context, view, token)?;
        let mut shadows = lock(&self.shadows);
        shadows.push(shadow);
        self.are_any.store(true, Ordering::Release);
        Ok(Token::new(token, View(self.clone(), token)))
    }

    /// Forgets the copies that have ended, and the shadows that nothing needs.
    fn settled(&self) -> MutexGuard<'_, Vec<Shadow>> {
        let mut shadows = lock(&self.shadows);
        shadows.iter_mut().for_each(Shadow::settle);
        shadows.retain(|shadow| shadow.is_viewed || shadow.state == State::Dirty || shadow.copy.is_some());
        self.are_any.store(!shadows.is_empty(), Ordering::Release);
        shadows
    }
}

/// A command's use of a buffer's bytes: directly, or through the shadow that has the `token`.
pub struct Access<'a> {
    pub buffer: &'a Buffer,
    pub bytes: Range<u64>,
    pub token: Option<u64>,
}

impl Access<'_> {
    /// Brings the newest bytes to where the command uses them. Returns the image, if there is a token.
    pub fn prepare(&self, queue: &mut Queue) -> Result<Option<Arc<Memory>>> {
        if self.token.is_none() && !self.buffer.images.are_any.load(Ordering::Acquire) {
            return Ok(None);
        }
        let mut shadows = self.buffer.images.settled();
        for shadow in shadows.iter_mut().filter(|shadow| shadow.overlaps(&self.bytes)) {
            if let Some((copy, _)) = &shadow.copy {
                queue.wait_for(copy)?;
            }
            if shadow.state == State::Dirty && Some(shadow.token) != self.token {
                shadow.synchronize(queue, &self.buffer.memory)?;
            }
        }
        let Some(token) = self.token else { return Ok(None) };
        let own = shadows.iter_mut().find(|shadow| shadow.token == token);
        let own = own.ok_or_else(|| Error::OutOfResources("an image is not in its buffer".into()))?;
        if own.state == State::Stale {
            own.synchronize(queue, &self.buffer.memory)?;
        }
        Ok(Some(own.image.clone()))
    }

    /// Follows a command that may write, once all of its accesses have been prepared.
    pub fn note_write(&self) {
        if !self.buffer.images.are_any.load(Ordering::Acquire) {
            return;
        }
        for shadow in lock(&self.buffer.images.shadows).iter_mut().filter(|shadow| shadow.overlaps(&self.bytes)) {
            if Some(shadow.token) == self.token {
                shadow.state = State::Dirty;
            } else if shadow.state == State::Clean {
                shadow.state = State::Stale;
            }
        }
    }
}

impl Shadow {
    fn new(context: &Context, view: &ImageView<'_>, token: u64) -> Result<Self> {
        let ImageView { width, height, depth, layers, offset, slice_pitch, .. } = *view;
        let (image_type, pixels) = match view.shape {
            ImageShape::Image1d => (CL_MEM_OBJECT_IMAGE1D, [width, 1, 1]),
            ImageShape::Image1dBuffer => (CL_MEM_OBJECT_IMAGE1D_BUFFER, [width, 1, 1]),
            ImageShape::Image1dArray => (CL_MEM_OBJECT_IMAGE1D_ARRAY, [width, layers, 1]),
            ImageShape::Image2d | ImageShape::Image2dDepth => (CL_MEM_OBJECT_IMAGE2D, [width, height, 1]),
            ImageShape::Image2dArray | ImageShape::Image2dArrayDepth => {
                (CL_MEM_OBJECT_IMAGE2D_ARRAY, [width, height, layers])
            }
            ImageShape::Image3d => (CL_MEM_OBJECT_IMAGE3D, [width, height, depth]),
        };
        let row_pitch = if view.shape == ImageShape::Image1dArray { slice_pitch } else { view.row_pitch };
        let flags = if view.format.is_writable { CL_MEM_READ_WRITE } else { CL_MEM_READ_ONLY };
        let format =
            cl_image_format { image_channel_order: view.format.order, image_channel_data_type: view.format.data_type };
        let storage =
            (view.shape == ImageShape::Image1dBuffer).then(|| context.create_buffer(row_pitch)).transpose()?;
        let image =
            context.create_image(flags, format, image_type, [width, height, depth, layers], storage.as_ref())?;
        let rows = (view.shape == ImageShape::Image1dArray)
            .then(|| context.create_image(flags, format, CL_MEM_OBJECT_IMAGE2D, [width, layers, 1, 1], None))
            .transpose()?;
        Ok(Self {
            token,
            is_viewed: true,
            pixel_bytes: image.value(CL_IMAGE_ELEMENT_SIZE)?,
            image: Arc::new(image),
            storage,
            rows,
            pixels: pixels.map(u64::from),
            offset,
            row_pitch,
            slice_pitch,
            state: State::Stale,
            copy: None,
        })
    }

    fn extent(&self) -> Extent {
        [self.pixels[0] * self.pixel_bytes, self.pixels[1], self.pixels[2]]
    }

    /// From the first pixel to the end of the last.
    fn size(&self) -> u64 {
        transfer::reach(self.row_pitch, self.slice_pitch, self.extent())
    }

    fn overlaps(&self, bytes: &Range<u64>) -> bool {
        self.offset < bytes.end && bytes.start < self.offset + self.size()
    }

    /// A copy that has failed is as good as not made.
    fn settle(&mut self) {
        let Some((copy, before)) = &self.copy else { return };
        let status = copy.status();
        if status < CL_COMPLETE && self.state == State::Clean {
            self.state = *before;
        }
        if status <= CL_COMPLETE {
            self.copy = None;
        }
    }

    fn copy_packed(&self, queue: &mut Queue, packed: (&Memory, u64), to_image: bool) -> driver::Result<()> {
        let Some(rows) = &self.rows else { return queue.copy_image(&self.image, self.pixels, packed, to_image) };
        let [width, layers, _] = self.pixels;
        if to_image {
            queue.copy_image(rows, self.pixels, packed, true)?;
            (0..layers).try_for_each(|layer| queue.copy_row(rows, &self.image, layer, width))
        } else {
            (0..layers).try_for_each(|layer| queue.copy_row(&self.image, rows, layer, width))?;
            queue.copy_image(rows, self.pixels, packed, false)
        }
    }

    /// Copies from the newer side to the older. The driver moves only pixels without gaps.
    fn synchronize(&mut self, queue: &mut Queue, buffer: &Memory) -> Result<()> {
        let (extent, to_image) = (self.extent(), self.state == State::Stale);
        let packed_bytes = extent.iter().product();
        let (row_pitch, slice_pitch) = (self.row_pitch, self.slice_pitch);
        let pitched = Rows { buffer: Some(buffer), start: self.offset, row_pitch, slice_pitch };
        if let Some(storage) = &self.storage {
            let packed = transfer::packed(storage, extent);
            let (from, to) = if to_image { (pitched, packed) } else { (packed, pitched) };
            transfer::copy_between_buffers(queue, from, to, extent)?;
        } else if self.size() == packed_bytes && self.offset.is_multiple_of(self.pixel_bytes) {
            self.copy_packed(queue, (buffer, self.offset), to_image)?;
        } else {
            let scratch = queue.context.create_buffer(packed_bytes)?;
            let packed = transfer::packed(&scratch, extent);
            if to_image {
                transfer::copy_between_buffers(queue, pitched, packed, extent)?;
            }
            self.copy_packed(queue, (&scratch, 0), to_image)?;
            if !to_image {
                transfer::copy_between_buffers(queue, packed, pitched, extent)?;
            }
        }
        self.copy = Some((queue.last_event()?, self.state));
        self.state = State::Clean;
        Ok(())
    }
}
