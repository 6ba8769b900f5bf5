//! Image formats, as types: a channel order over a channel type, such as `Rgba<Unorm8>` or `R<f32>`.

use std::marker::PhantomData;

use opencl_sys::*;

use crate::{Element, Half};

mod sealed {
    pub trait Sealed {}
}
use sealed::Sealed;

/// How one channel is stored: an integer or floating-point type, or a normalised integer.
pub trait Channel: Sealed + Send + Sync + 'static {
    /// The host's view of it.
    type Stored: Element;
    /// The `cl_channel_type`.
    const TYPE: u32;
}

/// An image format.
pub trait Format: Sealed + Send + Sync + 'static {
    /// The host's view of one channel. Host data is a flat slice of these.
    type Stored: Element;
    /// The channels of one pixel.
    const CHANNELS: usize;
    /// The `cl_channel_order`.
    const ORDER: u32;
    /// The `cl_channel_type`.
    const TYPE: u32;
}

/// A byte that kernels read as a float from 0 to 1.
pub enum Unorm8 {}
/// Sixteen bits that kernels read as a float from 0 to 1.
pub enum Unorm16 {}
/// A signed byte that kernels read as a float from -1 to 1.
pub enum Snorm8 {}
/// Sixteen signed bits that kernels read as a float from -1 to 1.
pub enum Snorm16 {}

macro_rules! channels {
    ($($channel:ty: $stored:ty = $type:ident,)*) => {$(
        impl Sealed for $channel {}

        impl Channel for $channel {
            type Stored = $stored;
            const TYPE: u32 = $type;
        }
    )*};
}

channels! {
    Unorm8: u8 = CL_UNORM_INT8,
    Unorm16: u16 = CL_UNORM_INT16,
    Snorm8: i8 = CL_SNORM_INT8,
    Snorm16: i16 = CL_SNORM_INT16,
    u8: u8 = CL_UNSIGNED_INT8,
    u16: u16 = CL_UNSIGNED_INT16,
    u32: u32 = CL_UNSIGNED_INT32,
    i8: i8 = CL_SIGNED_INT8,
    i16: i16 = CL_SIGNED_INT16,
    i32: i32 = CL_SIGNED_INT32,
    Half: Half = CL_HALF_FLOAT,
    f32: f32 = CL_FLOAT,
}

macro_rules! orders {
    ($($name:ident: $order:ident, $channels:literal, $doc:literal;)*) => {$(
        #[doc = $doc]
        pub struct $name<C>(PhantomData<C>);

        impl<C: Channel> Sealed for $name<C> {}

        impl<C: Channel> Format for $name<C> {
            type Stored = C::Stored;
            const CHANNELS: usize = $channels;
            const ORDER: u32 = $order;
            const TYPE: u32 = C::TYPE;
        }
    )*};
}

orders! {
    R: CL_R, 1, "Red alone.";
    A: CL_A, 1, "Alpha alone.";
    Luminance: CL_LUMINANCE, 1, "One value for red, green and blue.";
    Intensity: CL_INTENSITY, 1, "One value for all four channels.";
    Rg: CL_RG, 2, "Red and green.";
    Rgba: CL_RGBA, 4, "Red, green, blue and alpha.";
    Bgra: CL_BGRA, 4, "Blue, green, red and alpha.";
    Argb: CL_ARGB, 4, "Alpha, red, green and blue.";
    Srgba: CL_sRGBA, 4, "Red, green and blue in the sRGB encoding, and alpha.";
}
