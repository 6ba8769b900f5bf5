//! What the bytes of a texel mean, from the specification's tables.

use ferrocl::sys::*;

use crate::number::{FLOAT, HALF};

#[derive(Clone, Copy)]
pub struct Format(pub cl_image_format);

impl Format {
    /// For red, green, blue and alpha, the stored channel that gives it.
    #[allow(non_upper_case_globals)]
    fn sources(self) -> &'static [u8; 4] {
        match self.0.image_channel_order {
            CL_R | CL_DEPTH => b"0---",
            CL_A => b"---0",
            CL_RG => b"01--",
            CL_RA => b"0--1",
            CL_RGB => b"012-",
            CL_BGRA | CL_sBGRA => b"2103",
            CL_ARGB => b"1230",
            CL_ABGR => b"3210",
            CL_INTENSITY => b"0000",
            CL_LUMINANCE => b"000-",
            _ => b"0123",
        }
    }

    /// The lowest bit and the width of each stored channel.
    fn fields(self) -> Vec<(u32, u32)> {
        let bits = match self.0.image_channel_data_type {
            CL_UNORM_SHORT_565 => return vec![(11, 5), (5, 6), (0, 5)],
            CL_UNORM_SHORT_555 => return vec![(10, 5), (5, 5), (0, 5)],
            CL_UNORM_INT_101010 => return vec![(20, 10), (10, 10), (0, 10)],
            CL_UNORM_INT_101010_2 => return vec![(22, 10), (12, 10), (2, 10), (0, 2)],
            CL_SNORM_INT8 | CL_UNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => 8,
            CL_SIGNED_INT32 | CL_UNSIGNED_INT32 | CL_FLOAT => 32,
            _ => 16,
        };
        (0..=u32::from(self.sources().iter().max().unwrap() - b'0')).map(|channel| (channel * bits, bits)).collect()
    }

    pub fn bytes(self) -> usize {
        self.fields().iter().map(|(start, bits)| (start + bits).div_ceil(8) as usize).max().unwrap()
    }

    pub fn is_srgb(self) -> bool {
        [CL_sRGBA, CL_sBGRA].contains(&self.0.image_channel_order)
    }

    /// The end of the names of the functions that read and write it.
    pub fn suffix(self) -> &'static str {
        match self.0.image_channel_data_type {
            CL_SIGNED_INT8 | CL_SIGNED_INT16 | CL_SIGNED_INT32 => "i",
            CL_UNSIGNED_INT8 | CL_UNSIGNED_INT16 | CL_UNSIGNED_INT32 => "ui",
            _ => "f",
        }
    }

    pub fn colour(self, texel: &[u8]) -> [f64; 4] {
        let whole = texel.iter().rev().fold(0, |whole, &byte| whole << 8 | u128::from(byte));
        let fields = self.fields();
        std::array::from_fn(|component| match self.sources()[component].checked_sub(b'0') {
            None => f64::from(component == 3),
            Some(channel) => {
                let (start, bits) = fields[usize::from(channel)];
                let value = self.channel((whole >> start) as u64 & ((1 << bits) - 1), bits);
                if self.is_srgb() && component < 3 { linear(value) } else { value }
            }
        })
    }

    fn channel(self, code: u64, bits: u32) -> f64 {
        let (signed, largest) = (((code as i64) << (64 - bits) >> (64 - bits)) as f64, (1_u64 << bits) - 1);
        match (self.0.image_channel_data_type, self.suffix()) {
            (CL_FLOAT, _) => FLOAT.decode(code),
            (CL_HALF_FLOAT, _) => HALF.decode(code),
            (CL_SNORM_INT8 | CL_SNORM_INT16, _) => (signed / (largest / 2) as f64).max(-1.0),
            (_, "i") => signed,
            (_, "ui") => code as f64,
            _ => code as f64 / largest as f64,
        }
    }
}

fn linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}
