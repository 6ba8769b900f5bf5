//! A context of one device, and its memory objects and samplers.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use opencl_sys::*;

use super::{DeviceId, Owned, Query, Result, listed};

pub struct Context {
    pub(super) object: Owned,
    pub(super) device: DeviceId,
}

/// A buffer or an image. The driver keeps it for as long as a command needs it.
pub struct Memory(pub(super) Owned);

pub struct Sampler(pub(super) Owned);

impl Context {
    pub fn create_buffer(&self, size: u64) -> Result<Memory> {
        let raw = self.object.raw;
        // SAFETY: the call takes no memory of the host.
        unsafe {
            create!(raw, clCreateBuffer(raw, CL_MEM_READ_WRITE, size as usize, ptr::null_mut()), clReleaseMemObject)
        }
        .map(Memory)
    }

    /// The sides are the width, the height, the depth and the layers. Only an image of a buffer has `pixels`.
    pub fn create_image(
        &self,
        flags: cl_mem_flags,
        format: cl_image_format,
        image_type: cl_mem_object_type,
        sides: [u32; 4],
        pixels: Option<&Memory>,
    ) -> Result<Memory> {
        let [image_width, image_height, image_depth, image_array_size] = sides.map(|side| side as usize);
        let shape = cl_image_desc {
            image_type,
            image_width,
            image_height,
            image_depth,
            image_array_size,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: pixels.map_or(ptr::null_mut(), |pixels| pixels.0.raw),
        };
        let raw = self.object.raw;
        // SAFETY: the format and the shape outlive the call.
        unsafe { create!(raw, clCreateImage(raw, flags, &format, &shape, ptr::null_mut()), clReleaseMemObject) }
            .map(Memory)
    }

    /// The order and the type of each.
    pub fn image_formats(&self, flags: cl_mem_flags, image_type: cl_mem_object_type) -> Result<Vec<[u32; 2]>> {
        let raw = self.object.raw;
        listed([0; 2], |room, place, count| {
            // SAFETY: `listed` passes room for as many formats as it asks for, and a format is two words.
            unsafe { call!(raw, clGetSupportedImageFormats(raw, flags, image_type, room, place.cast(), count)) }
        })
    }

    pub fn create_sampler(&self, is_normalized: bool, addressing: u32, filter: u32) -> Result<Sampler> {
        let raw = self.object.raw;
        // SAFETY: the call takes only numbers.
        unsafe { create!(raw, clCreateSampler(raw, is_normalized.into(), addressing, filter), clReleaseSampler) }
            .map(Sampler)
    }
}

impl Memory {
    pub fn create_sub_buffer(&self, bytes: &Range<u64>) -> Result<Self> {
        let region = cl_buffer_region { origin: bytes.start as usize, size: (bytes.end - bytes.start) as usize };
        let (raw, region) = (self.0.raw, (&raw const region).cast());
        // SAFETY: the region is what this type of sub-buffer takes.
        unsafe { create!(raw, clCreateSubBuffer(raw, 0, CL_BUFFER_CREATE_TYPE_REGION, region), clReleaseMemObject) }
            .map(Self)
    }
}

/// The queries of an image.
impl Query for Memory {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        // SAFETY: the caller vouches for the places.
        unsafe { call!(self.0.raw, clGetImageInfo(self.0.raw, name, room, place, size)) }
    }
}
