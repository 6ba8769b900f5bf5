//! Finds the texel that a call of an image function names.

use ferrocl_abi::check::Origin;
use ferrocl_abi::launch::Image;
use ferrocl_abi::program::ImageShape;

/// The bits of a sampler, as OpenCL C has them.
const NORMALIZED_COORDINATES: u64 = 1;
const ADDRESS_MODE: u64 = 0xe;
const FILTER_LINEAR: u64 = 0x20;

#[derive(Clone, Copy)]
pub struct ImageArgument {
    /// The address of its record.
    pub token: u64,
    pub index: usize,
    pub record: Image,
    pub shape: ImageShape,
    pub texel_bytes: u64,
}

pub enum Texel {
    /// The address of the nearest one.
    Inside(u64),
    /// The sampler gives the position a meaning.
    Border,
    Outside,
}

/// One coordinate of an image.
struct Axis {
    size: u32,
    pitch: u64,
    is_layer: bool,
}

impl ImageArgument {
    pub fn origin(&self) -> Origin {
        Origin::new(self.index, self.record.data as u64)
    }

    fn axes(&self) -> impl Iterator<Item = Axis> {
        use ImageShape::*;
        let Image { row_pitch, slice_pitch, width, height, depth, layers, .. } = self.record;
        let axis = |size, pitch, is_layer| Some(Axis { size, pitch, is_layer });
        let (rows, layers) = (axis(height, row_pitch, false), axis(layers, slice_pitch, true));
        let further = match self.shape {
            Image1d | Image1dBuffer => [None, None],
            Image1dArray => [layers, None],
            Image2d | Image2dDepth => [rows, None],
            Image2dArray | Image2dArrayDepth => [rows, layers],
            Image3d => [rows, axis(depth, slice_pitch, false)],
        };
        [axis(width, self.texel_bytes, false)].into_iter().chain(further).flatten()
    }

    /// A call without a sampler has zero for it.
    pub fn locate(&self, position: [f64; 3], sampler: u64, writes: bool) -> Texel {
        let mut address = self.record.data as u64;
        for (Axis { size, pitch, is_layer }, mut coordinate) in self.axes().zip(position) {
            let (size, last) = (f64::from(size), f64::from(size) - 1.0);
            if is_layer && !writes {
                coordinate = coordinate.round_ties_even().max(0.0).min(last);
            } else if !is_layer && sampler & NORMALIZED_COORDINATES != 0 {
                coordinate *= size;
            }
            let is_on_edge = coordinate == size && sampler & FILTER_LINEAR != 0;
            if !(0.0..size).contains(&coordinate) && !is_on_edge {
                return if sampler & ADDRESS_MODE == 0 { Texel::Outside } else { Texel::Border };
            }
            address += coordinate.min(last) as u64 * pitch;
        }
        Texel::Inside(address)
    }

    /// The position and the size of the image, in words.
    pub fn describe(&self, position: [f64; 3]) -> (String, String) {
        let (coordinates, sizes): (Vec<_>, Vec<_>) =
            self.axes().zip(position).map(|(axis, coordinate)| (coordinate.to_string(), axis.size.to_string())).unzip();
        (coordinates.join(", "), sizes.join(" x "))
    }
}
