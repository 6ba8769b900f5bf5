//! Image formats: which exist, which the devices have, and how a colour becomes a pixel.
#![allow(non_upper_case_globals)]

use ferrocl_device::ImageFormat;
use half::f16;
use opencl_sys::*;
use smallvec::SmallVec;

use super::Flags;
use crate::{Context, Device, Error, Result};

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: cl_channel_order,
    pub data_type: cl_channel_type,
}

impl Format {
    /// For each stored channel, the component of a colour that it holds.
    fn components(self) -> &'static [usize] {
        match self.order {
            CL_R | CL_INTENSITY | CL_LUMINANCE | CL_DEPTH => &[0],
            CL_A => &[3],
            CL_RG => &[0, 1],
            CL_RA | CL_Rx => &[0, 3],
            CL_RGB | CL_RGx | CL_sRGB => &[0, 1, 2],
            CL_RGBA | CL_RGBx | CL_sRGBA | CL_sRGBx => &[0, 1, 2, 3],
            CL_BGRA | CL_sBGRA => &[2, 1, 0, 3],
            CL_ARGB => &[3, 0, 1, 2],
            CL_ABGR => &[3, 2, 1, 0],
            _ => &[],
        }
    }

    fn channel_bytes(self) -> usize {
        match self.data_type {
            CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => 1,
            CL_SNORM_INT16 | CL_UNORM_INT16 | CL_SIGNED_INT16 | CL_UNSIGNED_INT16 | CL_HALF_FLOAT => 2,
            CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT => 4,
            _ => 0,
        }
    }

    /// The widths of the channels that share one word, from the highest bits down.
    fn packing(self) -> Option<&'static [u32]> {
        match (self.order, self.data_type) {
            (CL_RGB | CL_RGBx, CL_UNORM_SHORT_565) => Some(&[5, 6, 5]),
            (CL_RGB | CL_RGBx, CL_UNORM_SHORT_555) => Some(&[5, 5, 5]),
            (CL_RGB | CL_RGBx, CL_UNORM_INT_101010) => Some(&[10, 10, 10]),
            (CL_RGBA, CL_UNORM_INT_101010_2) => Some(&[10, 10, 10, 2]),
            _ => None,
        }
    }

    /// Fails if OpenCL has no such format.
    pub fn pixel_bytes(self) -> Result<u64> {
        let packed = self.packing().map(|widths| widths.iter().sum::<u32>().div_ceil(8) as usize);
        match packed.unwrap_or(self.components().len() * self.channel_bytes()) {
            0 => Err(Error::new(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "there is no such image format")),
            bytes => Ok(bytes as u64),
        }
    }

    fn is_srgb(self) -> bool {
        matches!(self.order, CL_sRGBA | CL_sBGRA)
    }

    /// Whether an image of one format may be seen as the other.
    pub(super) fn can_alias(self, other: Self) -> bool {
        let plain = |order| match order {
            CL_sRGBA => CL_RGBA,
            CL_sBGRA => CL_BGRA,
            CL_DEPTH => CL_R,
            order => order,
        };
        self.data_type == other.data_type && plain(self.order) == plain(other.order)
    }

    /// This format as the device has it, if it does.
    pub(super) fn on(self, device: &Device) -> Option<ImageFormat> {
        Self::all_on(device).iter().copied().find(|format| Self::of(format) == self)
    }

    fn of(format: &ImageFormat) -> Self {
        Self { order: format.order, data_type: format.data_type }
    }

    fn all_on(device: &Device) -> &[ImageFormat] {
        if device.has_images() { &device.description().images.formats } else { &[] }
    }

    /// Whether any device has it for such an image.
    pub(super) fn is_supported(self, context: &Context, flags: Flags, object_type: cl_mem_object_type) -> bool {
        let is_flat = matches!(object_type, CL_MEM_OBJECT_IMAGE2D | CL_MEM_OBJECT_IMAGE2D_ARRAY);
        let must_be_writable = flags.has(CL_MEM_WRITE_ONLY | CL_MEM_KERNEL_READ_AND_WRITE);
        (is_flat || self.order != CL_DEPTH)
            && context.any_device(|device| self.on(device).is_some_and(|own| own.is_writable || !must_be_writable))
    }

    /// The union of the devices' formats.
    pub fn supported(context: &Context, flags: cl_mem_flags, object_type: cl_mem_object_type) -> Result<Vec<Self>> {
        let flags = Flags::new(flags)?;
        ensure!(super::image::is_image_type(object_type), CL_INVALID_VALUE, "there is no such image type");
        let mut formats = Vec::new();
        for format in context.devices.iter().flat_map(|device| Self::all_on(device)).map(Self::of) {
            if !formats.contains(&format) && format.is_supported(context, flags, object_type) {
                formats.push(format);
            }
        }
        Ok(formats)
    }

    /// How many 32-bit components a fill colour has.
    pub fn colour_components(self) -> usize {
        if self.order == CL_DEPTH { 1 } else { 4 }
    }

    /// The pixel that a kernel would store for `colour`, whose components are floats or integers as the type demands.
    pub(super) fn encode(self, colour: &[u32]) -> SmallVec<[u8; 16]> {
        if let Some(widths) = self.packing() {
            let append = |word: u32, (&bits, &width): (&u32, &u32)| word << width | unorm(f32::from_bits(bits), width);
            let word = colour.iter().zip(widths).fold(0, append);
            return word.to_le_bytes()[..widths.iter().sum::<u32>().div_ceil(8) as usize].into();
        }
        let channels = self.components().iter().map(|&index| self.encode_channel(colour[index], index == 3));
        channels.flat_map(|channel| channel.to_le_bytes().into_iter().take(self.channel_bytes())).collect()
    }

    fn encode_channel(self, bits: u32, is_alpha: bool) -> u32 {
        let (value, width) = (f32::from_bits(bits), 8 * self.channel_bytes() as u32);
        let largest_signed = i32::MAX >> (32 - width);
        match self.data_type {
            CL_UNORM_INT8 if self.is_srgb() && !is_alpha => unorm(to_srgb(value), width),
            CL_UNORM_INT8 | CL_UNORM_INT16 => unorm(value, width),
            CL_SNORM_INT8 | CL_SNORM_INT16 => {
                (value.clamp(-1.0, 1.0) * largest_signed as f32).round_ties_even() as i32 as u32
            }
            CL_SIGNED_INT8 | CL_SIGNED_INT16 => (bits as i32).clamp(!largest_signed, largest_signed) as u32,
            CL_UNSIGNED_INT8 | CL_UNSIGNED_INT16 => bits.min(u32::MAX >> (32 - width)),
            CL_HALF_FLOAT => f16::from_f32(value).to_bits().into(),
            _ => bits,
        }
    }
}

/// NaN becomes zero.
fn unorm(value: f32, width: u32) -> u32 {
    (value.clamp(0.0, 1.0) * ((1 << width) - 1) as f32).round_ties_even() as u32
}

fn to_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
