//! The internal formats that OpenCL has a counterpart for.

use opencl_sys::*;

use crate::names::*;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub order: cl_channel_order,
    pub data_type: cl_channel_type,
    pub(crate) internal: u32,
    /// The format and type with which pixels are copied unchanged.
    pub(crate) channels: u32,
    pub(crate) channel_type: u32,
    pub(crate) bytes: u64,
}

/// The internal formats of one, two and four channels, and the type of a channel in OpenGL and in OpenCL.
const FAMILIES: [([u32; 3], u32, cl_channel_type); 12] = [
    ([0x8229, 0x822B, 0x8058], UNSIGNED_BYTE, CL_UNORM_INT8),
    ([0x8F94, 0x8F95, 0x8F97], BYTE, CL_SNORM_INT8),
    ([0x822A, 0x822C, 0x805B], UNSIGNED_SHORT, CL_UNORM_INT16),
    ([0x8F98, 0x8F99, 0x8F9B], SHORT, CL_SNORM_INT16),
    ([0x822D, 0x822F, 0x881A], HALF_FLOAT, CL_HALF_FLOAT),
    ([0x822E, 0x8230, 0x8814], FLOAT, CL_FLOAT),
    ([0x8231, 0x8237, 0x8D8E], BYTE, CL_SIGNED_INT8),
    ([0x8233, 0x8239, 0x8D88], SHORT, CL_SIGNED_INT16),
    ([0x8235, 0x823B, 0x8D82], INT, CL_SIGNED_INT32),
    ([0x8232, 0x8238, 0x8D7C], UNSIGNED_BYTE, CL_UNSIGNED_INT8),
    ([0x8234, 0x823A, 0x8D76], UNSIGNED_SHORT, CL_UNSIGNED_INT16),
    ([0x8236, 0x823C, 0x8D70], UNSIGNED_INT, CL_UNSIGNED_INT32),
];

impl Format {
    pub(crate) fn of(internal: u32) -> Result<Self> {
        match internal {
            // The oldest programs give the number of channels.
            4 | RGBA => return Self::of(RGBA8),
            SRGB8_ALPHA8 => return Ok(Self { order: CL_sRGBA, internal, ..Self::of(RGBA8)? }),
            _ => {}
        }
        let find = |family: &'static ([u32; 3], _, _)| Some((family.0.iter().position(|&it| it == internal)?, family));
        let (column, &(_, channel_type, data_type)) = FAMILIES.iter().find_map(find).ok_or(Error::Format)?;
        let is_integer = (CL_SIGNED_INT8..=CL_UNSIGNED_INT32).contains(&data_type);
        let channels = if is_integer { [RED_INTEGER, RG_INTEGER, RGBA_INTEGER] } else { [RED, RG, RGBA] }[column];
        let channel_bytes = match channel_type {
            BYTE | UNSIGNED_BYTE => 1,
            SHORT | UNSIGNED_SHORT | HALF_FLOAT => 2,
            _ => 4,
        };
        let order = [CL_R, CL_RG, CL_RGBA][column];
        Ok(Self { order, data_type, internal, channels, channel_type, bytes: channel_bytes << column })
    }
}
