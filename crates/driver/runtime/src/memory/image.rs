//! Making images, and finding their pixels.
//!
//! Every image is a box of pixels. The layers of a 1D array are its rows, and those of a 2D array its slices.

use std::sync::{Arc, OnceLock};

use ferrocl_abi::program::ImageShape;
use ferrocl_device::{Command, ImageFormat, ImageSupport, ImageView, Location, Resource, Token};
use ferrocl_os::process::set_once;
use opencl_sys::*;

use super::format::Format;
use super::geometry::{Area, OUT_OF_BOUNDS, Rectangle};
use super::storage::Storage;
use super::{Flags, Kind, Memory};
use crate::{Context, Device, Error, Result};

const BAD_DESCRIPTOR: Error = Error::new(CL_INVALID_IMAGE_DESCRIPTOR, "the image's type, pitches or parent are wrong");
const BAD_SIZE: Error = Error::new(CL_INVALID_IMAGE_SIZE, "the image's size is zero or above the device's limits");

#[derive(Clone, Default)]
pub struct ImageRequest {
    pub object_type: cl_mem_object_type,
    pub width: u64,
    pub height: u64,
    pub depth: u64,
    pub layers: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    pub parent: Option<Arc<Memory>>,
    pub properties: Vec<u64>,
}

pub struct Image {
    pub object_type: cl_mem_object_type,
    pub format: Format,
    pub pixel_bytes: u64,
    /// Pixels in a row, rows in a slice, and slices.
    pub(crate) size: [u64; 3],
    pub row_pitch: u64,
    /// The pitches of rows and slices as the program gave them, which queries return. The driver may use others.
    pub given_pitches: [u64; 2],
    /// All pixels, from the start of the object.
    area: Area,
    /// Whether any device can write its format.
    pub(crate) is_writable: bool,
    /// What kernels take, and the format as their device has it, for each device of the context.
    views: Box<[OnceLock<(Token, ImageFormat)>]>,
}

pub(super) fn is_image_type(object_type: cl_mem_object_type) -> bool {
    (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&object_type)
}

fn fits(object_type: cl_mem_object_type, size: [u64; 3], limits: &ImageSupport) -> bool {
    let largest = match object_type {
        CL_MEM_OBJECT_IMAGE1D_BUFFER => [limits.max_buffer_pixels, 1, 1],
        CL_MEM_OBJECT_IMAGE1D_ARRAY => [limits.max_side_2d, limits.max_layers, 1],
        CL_MEM_OBJECT_IMAGE3D => [limits.max_side_3d; 3],
        _ => [limits.max_side_2d, limits.max_side_2d, limits.max_layers],
    };
    size.iter().zip(largest).all(|(side, largest)| (1..=largest).contains(side))
}

/// Lays out `extent` by pitches that the program gave, which for a 1D array step from layer to layer.
fn pitched(object_type: cl_mem_object_type, extent: [u64; 3], row_pitch: u64, slice_pitch: u64) -> Result<Area> {
    let area = |row_pitch, slice_pitch| Area::new(Rectangle { origin: [0; 3], row_pitch, slice_pitch }, extent);
    match object_type {
        CL_MEM_OBJECT_IMAGE1D_ARRAY if slice_pitch != 0 => {
            let row_pitch = area(row_pitch, 0)?.row_pitch;
            ensure!(slice_pitch >= row_pitch, CL_INVALID_VALUE, "the slice pitch is less than the row pitch");
            area(slice_pitch, 0)
        }
        CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE3D => area(row_pitch, slice_pitch),
        _ => area(row_pitch, 0),
    }
}

impl ImageRequest {
    fn size(&self) -> [u64; 3] {
        match self.object_type {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [self.width, self.layers, 1],
            CL_MEM_OBJECT_IMAGE2D => [self.width, self.height, 1],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => [self.width, self.height, self.layers],
            CL_MEM_OBJECT_IMAGE3D => [self.width, self.height, self.depth],
            _ => [self.width, 1, 1],
        }
    }
}

impl Image {
    /// An image that is laid out as the request says.
    fn new(context: &Context, flags: Flags, format: Format, request: &ImageRequest) -> Result<Self> {
        let pixel_bytes = format.pixel_bytes()?;
        let (object_type, size) = (request.object_type, request.size());
        if !is_image_type(object_type) {
            return Err(BAD_DESCRIPTOR);
        }
        if !context.any_device(|device| device.has_images() && fits(object_type, size, &device.description().images)) {
            return Err(BAD_SIZE);
        }
        let is_supported = format.is_supported(context, flags, object_type);
        ensure!(is_supported, CL_IMAGE_FORMAT_NOT_SUPPORTED, "no device has this image format");
        let extent = [size[0] * pixel_bytes, size[1], size[2]];
        let area = pitched(object_type, extent, request.row_pitch, request.slice_pitch).or(Err(BAD_DESCRIPTOR))?;
        if !area.row_pitch.is_multiple_of(pixel_bytes) || !area.slice_pitch.is_multiple_of(pixel_bytes) {
            return Err(BAD_DESCRIPTOR);
        }
        let views = context.devices.iter().map(|_| OnceLock::new()).collect();
        let is_writable = context.any_device(|device| format.on(device).is_some_and(|own| own.is_writable));
        let row_pitch = request.row_pitch.max(extent[0]);
        let image =
            Self { object_type, format, pixel_bytes, size, row_pitch, given_pitches: [0; 2], area, is_writable, views };
        Ok(Self { given_pitches: [row_pitch, image.slice_pitch()], ..image })
    }

    pub fn width(&self) -> u64 {
        self.size[0]
    }

    /// Zero if the image has one dimension.
    pub fn height(&self) -> u64 {
        let has_rows = [CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D];
        if has_rows.contains(&self.object_type) { self.size[1] } else { 0 }
    }

    /// Zero unless the image has three dimensions.
    pub fn depth(&self) -> u64 {
        if self.object_type == CL_MEM_OBJECT_IMAGE3D { self.size[2] } else { 0 }
    }

    /// Zero unless the image is an array.
    pub fn layers(&self) -> u64 {
        match self.object_type {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => self.size[1],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => self.size[2],
            _ => 0,
        }
    }

    /// Zero if the image has neither slices nor layers.
    pub fn slice_pitch(&self) -> u64 {
        match self.object_type {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => self.area.row_pitch,
            CL_MEM_OBJECT_IMAGE2D_ARRAY | CL_MEM_OBJECT_IMAGE3D => self.area.slice_pitch,
            _ => 0,
        }
    }

    pub(crate) fn shape(&self) -> ImageShape {
        match (self.object_type, self.format.order) {
            (CL_MEM_OBJECT_IMAGE1D, _) => ImageShape::Image1d,
            (CL_MEM_OBJECT_IMAGE1D_BUFFER, _) => ImageShape::Image1dBuffer,
            (CL_MEM_OBJECT_IMAGE1D_ARRAY, _) => ImageShape::Image1dArray,
            (CL_MEM_OBJECT_IMAGE2D, CL_DEPTH) => ImageShape::Image2dDepth,
            (CL_MEM_OBJECT_IMAGE2D, _) => ImageShape::Image2d,
            (CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_DEPTH) => ImageShape::Image2dArrayDepth,
            (CL_MEM_OBJECT_IMAGE2D_ARRAY, _) => ImageShape::Image2dArray,
            _ => ImageShape::Image3d,
        }
    }

    /// Returns the format as the device has it.
    pub(super) fn check_device(&self, device: &Device) -> Result<ImageFormat> {
        ensure!(device.has_images(), CL_INVALID_OPERATION, "the device has no images");
        if !fits(self.object_type, self.size, &device.description().images) {
            return Err(BAD_SIZE);
        }
        self.format.on(device).ok_or(Error::new(CL_IMAGE_FORMAT_NOT_SUPPORTED, "the device lacks the image's format"))
    }

    /// Where a region of pixels lies in the object.
    pub(super) fn area_of(&self, origin: [u64; 3], region: [u64; 3]) -> Result<Area> {
        if !(0..3).all(|axis| origin[axis].checked_add(region[axis]).is_some_and(|end| end <= self.size[axis])) {
            return Err(OUT_OF_BOUNDS);
        }
        let in_bytes = |[x, y, z]: [u64; 3]| [x * self.pixel_bytes, y, z];
        let Area { row_pitch, slice_pitch, .. } = self.area;
        Area::new(Rectangle { origin: in_bytes(origin), row_pitch, slice_pitch }, in_bytes(region))
    }

    /// The program's side of a transfer of `extent`.
    pub(super) fn host_area(&self, extent: [u64; 3], row_pitch: u64, slice_pitch: u64) -> Result<Area> {
        ensure!(slice_pitch == 0 || self.slice_pitch() != 0, CL_INVALID_VALUE, "the image has no slices");
        pitched(self.object_type, extent, row_pitch, slice_pitch)
    }

    /// With the padding of the last row and slice.
    fn padded_bytes(&self) -> u64 {
        self.area.slice_pitch.saturating_mul(self.size[2])
    }
}

impl Memory {
    /// # Safety
    /// `host_pointer` must be zero, or the address of pixels as `request` describes them, valid as long as the flags
    /// require.
    pub unsafe fn new_image(
        context: Arc<Context>,
        flags: cl_mem_flags,
        format: Format,
        request: ImageRequest,
        host_pointer: u64,
    ) -> Result<Arc<Self>> {
        // SAFETY: the caller vouches for `host_pointer`.
        unsafe { Self::unshared_image(context, flags, format, request, host_pointer) }.map(Arc::new)
    }

    /// # Safety
    /// As for [`Self::new_image`].
    pub(crate) unsafe fn unshared_image(
        context: Arc<Context>,
        bits: cl_mem_flags,
        format: Format,
        mut request: ImageRequest,
        host_pointer: u64,
    ) -> Result<Self> {
        ensure!(context.any_device(Device::has_images), CL_INVALID_OPERATION, "no device has images");
        let flags = Flags::new(bits)?;
        if let Some(parent) = request.parent.take() {
            let flags = parent.flags.narrowed(bits)?;
            ensure!(host_pointer == 0, CL_INVALID_HOST_PTR, "an image made from another object takes no host pointer");
            return Self::image_within(&context, parent, flags, format, request);
        }
        let given = Image::new(&context, flags, format, &request)?;
        flags.check_host_pointer(host_pointer)?;
        let has_pitch = request.row_pitch != 0 || (request.slice_pitch != 0 && given.slice_pitch() != 0);
        if request.object_type == CL_MEM_OBJECT_IMAGE1D_BUFFER || (host_pointer == 0 && has_pitch) {
            return Err(BAD_DESCRIPTOR);
        }
        let source = given.area.moved(host_pointer)?;
        let (image, storage) = if flags.has(CL_MEM_USE_HOST_PTR) {
            let storage = Storage::borrowing(&context.domains, host_pointer, given.area.end, None);
            (given, storage)
        } else {
            let alignments = context.devices.iter().map(|device| device.description().images.row_alignment);
            request.row_pitch = source.extent[0].next_multiple_of(alignments.fold(1, u64::max));
            request.slice_pitch = 0;
            let image = Image { given_pitches: given.given_pitches, ..Image::new(&context, flags, format, &request)? };
            let is_small_enough = context.can_allocate(source.extent.iter().product());
            ensure!(is_small_enough, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the image is above the allocation limit");
            let storage = Storage::new(&context.domains, image.padded_bytes())?;
            (image, storage)
        };
        if flags.has(CL_MEM_COPY_HOST_PTR) {
            let (from, extent) = (source.place(Location::Host(0)), source.extent);
            let copy = |to| Command::Copy { from, to: image.area.place(to), extent };
            // SAFETY: both sides hold all of the image's pixels.
            unsafe { storage.initialize(copy) }?;
        }
        let (size, properties) = (image.padded_bytes(), request.properties);
        Ok(Self { size, properties, ..Self::new(context, Kind::Image(image), flags, Arc::new(storage)) })
    }

    fn image_within(
        context: &Context,
        parent: Arc<Self>,
        flags: Flags,
        format: Format,
        mut request: ImageRequest,
    ) -> Result<Self> {
        context.check_same(&parent.context).or(Err(BAD_DESCRIPTOR))?;
        match (&parent.kind, request.object_type) {
            (Kind::Buffer, CL_MEM_OBJECT_IMAGE1D_BUFFER | CL_MEM_OBJECT_IMAGE2D) => {}
            (Kind::Image(image), object_type) if image.object_type == object_type && image.size == request.size() => {
                let can_alias = image.format.can_alias(format);
                ensure!(can_alias, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format does not suit the parent's");
                (request.row_pitch, request.slice_pitch) = (image.row_pitch, image.slice_pitch());
            }
            _ => return Err(BAD_DESCRIPTOR),
        }
        let mut image = Image::new(context, flags, format, &request)?;
        if let Kind::Image(whole) = &parent.kind {
            image.given_pitches = whole.given_pitches;
        }
        ensure!(image.area.end <= parent.size, CL_INVALID_IMAGE_SIZE, "the image is larger than its buffer");
        let size = image.padded_bytes().min(parent.size);
        Ok(Self { properties: request.properties, ..Self::part_of(parent, Kind::Image(image), flags, 0, size) })
    }

    /// What stands for the image among the arguments of a kernel on `device`, which works in the resource `pixels`.
    pub(crate) fn image_token(
        &self,
        image: &Image,
        device: &Device,
        pixels: &Resource,
        may_write: bool,
    ) -> Result<u64> {
        let index = self.context.devices.iter().position(|own| own.root_id() == device.root_id());
        let view = &image.views[index.expect("the device is in the context")];
        let (token, format) = match view.get() {
            Some(known) => known,
            None => {
                let format = image.check_device(device)?;
                let token = device.backend.view_image(&ImageView {
                    pixels,
                    offset: self.offset,
                    shape: image.shape(),
                    format,
                    width: image.width() as u32,
                    height: image.height().max(1) as u32,
                    depth: image.depth().max(1) as u32,
                    layers: image.layers().max(1) as u32,
                    row_pitch: image.area.row_pitch,
                    slice_pitch: image.slice_pitch(),
                })?;
                set_once(view, (token, format))
            }
        };
        ensure!(format.is_writable || !may_write, CL_IMAGE_FORMAT_NOT_SUPPORTED, "the device cannot write this format");
        Ok(token.value)
    }
}
