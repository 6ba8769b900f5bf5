//! The element types that arithmetic works on.

use ferrocl::vector::{Double2, Float2};
use ferrocl::{Element, Half};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Unsigned,
    Signed,
    Float,
}

pub trait Facts: Element {
    const CLASS: Class;
    /// The unsigned integer of the same size.
    const BITS: &'static str;
    /// The type to add and multiply in. Signed overflow is undefined in C, and unsigned overflow gives the same bits.
    const WRAPPING: &'static str = if matches!(Self::CLASS, Class::Float) { Self::NAME } else { Self::BITS };
    const ZERO: Self;
    const ONE: Self;
    /// The values that no other loses to as a minimum and as a maximum.
    const NEUTRAL: [Self; 2];
}

/// A scalar: an integer of 8 to 64 bits, [`Half`], `f32` or `f64`. Integer arithmetic wraps.
pub trait Number: Facts {}

macro_rules! numbers {
    ($($type:ty: $class:ident $bits:literal $zero:expr, $one:expr, $highest:ident $lowest:ident;)*) => {$(
        impl Facts for $type {
            const CLASS: Class = Class::$class;
            const BITS: &'static str = $bits;
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            const NEUTRAL: [Self; 2] = [Self::$highest, Self::$lowest];
        }

        impl Number for $type {}
    )*};
}

numbers! {
    u8: Unsigned "uchar" 0, 1, MAX MIN;
    u16: Unsigned "ushort" 0, 1, MAX MIN;
    u32: Unsigned "uint" 0, 1, MAX MIN;
    u64: Unsigned "ulong" 0, 1, MAX MIN;
    i8: Signed "uchar" 0, 1, MAX MIN;
    i16: Signed "ushort" 0, 1, MAX MIN;
    i32: Signed "uint" 0, 1, MAX MIN;
    i64: Signed "ulong" 0, 1, MAX MIN;
    Half: Float "ushort" Half::ZERO, Half::ONE, NAN NAN;
    f32: Float "uint" 0.0, 1.0, NAN NAN;
    f64: Float "ulong" 0.0, 1.0, NAN NAN;
}

/// An integer of 8 to 64 bits, as an index or an offset.
pub trait Integer: Number {
    /// The greatest value.
    const MOST: u64;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Integer for $type {
            const MOST: u64 = Self::MAX as u64;
        }
    )*};
}

integers!(u8 u16 u32 u64 i8 i16 i32 i64);

/// `f32` or `f64`.
pub trait Real: Number {
    /// A complex number: the real part, and then the imaginary part.
    type Complex: Element;

    /// The nearest complex number.
    fn complex(real: f64, imaginary: f64) -> Self::Complex;
}

impl Real for f32 {
    type Complex = Float2;

    fn complex(real: f64, imaginary: f64) -> Float2 {
        Float2([real as f32, imaginary as f32])
    }
}

impl Real for f64 {
    type Complex = Double2;

    fn complex(real: f64, imaginary: f64) -> Double2 {
        Double2([real, imaginary])
    }
}
