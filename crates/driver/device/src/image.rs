//! Images: which a device has, and how one is shown to it. Pixels are linear memory in a resource.
#![allow(non_upper_case_globals)]

use ferrocl_abi::launch::Image;
use ferrocl_abi::program::ImageShape;
use opencl_sys::*;
use serde::{Deserialize, Serialize};

use crate::Resource;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImageSupport {
    pub formats: Vec<ImageFormat>,
    pub max_side_2d: u64,
    pub max_side_3d: u64,
    pub max_layers: u64,
    pub max_buffer_pixels: u64,
    /// Rows of the images that the driver lays out start at multiples of this many bytes, a power of two.
    pub row_alignment: u64,
}

/// A format that kernels can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageFormat {
    pub order: cl_channel_order,
    pub data_type: cl_channel_type,
    pub is_writable: bool,
}

const BYTE_TYPES: &[u32] = &[CL_UNORM_INT8, CL_SNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8];
const REAL_TYPES: &[u32] = &[CL_UNORM_INT8, CL_UNORM_INT16, CL_SNORM_INT8, CL_SNORM_INT16, CL_HALF_FLOAT, CL_FLOAT];
const INTEGER_TYPES: &[u32] =
    &[CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32, CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32];
const PACKED_TYPES: &[u32] = &[CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010];

/// In each row, each order goes with each type.
const BUILT_IN: &[(&[cl_channel_order], &[cl_channel_type])] = &[
    (&[CL_R, CL_RG, CL_RGBA, CL_A, CL_RA, CL_INTENSITY, CL_LUMINANCE], REAL_TYPES),
    (&[CL_R, CL_RG, CL_RGBA, CL_A, CL_RA], INTEGER_TYPES),
    (&[CL_BGRA, CL_ARGB, CL_ABGR], BYTE_TYPES),
    (&[CL_RGB], PACKED_TYPES),
    (&[CL_RGBA], &[CL_UNORM_INT_101010_2]),
    (&[CL_sRGBA, CL_sBGRA], &[CL_UNORM_INT8]),
    (&[CL_DEPTH], &[CL_UNORM_INT16, CL_FLOAT]),
];

impl ImageFormat {
    /// The formats of a device whose kernels use Ferrocl's built-in image functions.
    pub fn built_in() -> Vec<Self> {
        let mut formats = Vec::new();
        for &(orders, types) in BUILT_IN {
            for &order in orders {
                let is_writable = !matches!(order, CL_sRGBA | CL_sBGRA);
                formats.extend(types.iter().map(|&data_type| Self { order, data_type, is_writable }));
            }
        }
        formats
    }
}

/// Part of a resource, seen as an image. Unused sides are one.
#[derive(Clone, Copy)]
pub struct ImageView<'a> {
    pub pixels: &'a Resource,
    pub offset: u64,
    pub shape: ImageShape,
    pub format: ImageFormat,
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub layers: u32,
    pub row_pitch: u64,
    /// Between the slices of a 3D image, or the layers of any array.
    pub slice_pitch: u64,
}

impl ImageView<'_> {
    /// What the built-in image functions read, on a device with addresses.
    pub fn record(&self) -> Image {
        let Self { width, height, depth, layers, row_pitch, slice_pitch, .. } = *self;
        let data = std::ptr::with_exposed_provenance_mut((self.pixels.known_address() + self.offset) as usize);
        let format = self.format.order << 16 | self.format.data_type;
        Image { data, row_pitch, slice_pitch, width, height, depth, layers, format }
    }
}
