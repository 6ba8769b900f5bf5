//! OpenCL C's vector types. Each is aligned to its size, and a vector of three takes the room of four.
//!
//! Operators work lane by lane, as in a kernel, and a scalar stands for a vector of its copies. Each lane follows
//! Rust's rules for its type, so an integer's overflow panics in a debug build.
//!
//! ```
//! use ferrocl::vector::Float3;
//!
//! let mut position = Float3([1.0, 0.0, 0.0]);
//! position += 2.0 * Float3([1.0, 2.0, 0.0]);
//! assert_eq!((position.y(), position.length()), (4.0, 5.0));
//! ```
//!
//! With the feature `bytemuck` they are `Pod`, except for the vectors of three, which have padding and so are only
//! `AnyBitPattern`.

use std::array;
use std::iter::Sum;
use std::ops::*;

use crate::{Element, Half};

#[inline]
fn zip<T: Copy, const N: usize>(a: [T; N], b: [T; N], operator: impl Fn(T, T) -> T) -> [T; N] {
    array::from_fn(|lane| operator(a[lane], b[lane]))
}

macro_rules! operators {
    ($type:ident, $scalar:ty: $($trait:ident $method:ident $assigning:ident $assign:ident),*) => {$(
        impl $trait for $type {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(zip(self.0, other.0, <$scalar as $trait>::$method))
            }
        }

        impl $trait<$scalar> for $type {
            type Output = Self;

            #[inline]
            fn $method(self, other: $scalar) -> Self {
                <Self as $trait>::$method(self, Self::splat(other))
            }
        }

        impl $trait<$type> for $scalar {
            type Output = $type;

            #[inline]
            fn $method(self, other: $type) -> $type {
                <$type as $trait>::$method($type::splat(self), other)
            }
        }

        impl $assigning for $type {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = <Self as $trait>::$method(*self, other);
            }
        }

        impl $assigning<$scalar> for $type {
            #[inline]
            fn $assign(&mut self, other: $scalar) {
                *self = <Self as $trait>::$method(*self, Self::splat(other));
            }
        }
    )*};
}

/// What only some sorts of scalar have.
macro_rules! by_class {
    ($type:ident, $scalar:ty, [$($class:ident)*]) => { $(by_class!($type, $scalar, $class);)* };
    ($type:ident, $scalar:ty, integer) => {
        operators!($type, $scalar: Rem rem RemAssign rem_assign, BitAnd bitand BitAndAssign bitand_assign,
            BitOr bitor BitOrAssign bitor_assign, BitXor bitxor BitXorAssign bitxor_assign,
            Shl shl ShlAssign shl_assign, Shr shr ShrAssign shr_assign);

        impl Not for $type {
            type Output = Self;

            #[inline]
            fn not(self) -> Self {
                Self(self.0.map(Not::not))
            }
        }
    };
    ($type:ident, $scalar:ty, signed) => {
        impl Neg for $type {
            type Output = Self;

            #[inline]
            fn neg(self) -> Self {
                Self(self.0.map(Neg::neg))
            }
        }
    };
    ($type:ident, $scalar:ty, real) => {
        impl $type {
            /// The Euclidean length.
            #[inline]
            pub fn length(self) -> $scalar {
                self.dot(self).sqrt()
            }

            /// The length of the difference.
            #[inline]
            pub fn distance(self, other: Self) -> $scalar {
                (self - other).length()
            }

            /// The vector of length one in this direction. Zero stays zero.
            #[inline]
            pub fn normalize(self) -> Self {
                let length = self.length();
                if length == 0.0 { self } else { self / length }
            }
        }
    };
}

/// What only some numbers of lanes have.
macro_rules! by_lanes {
    ($type:ident, $scalar:ty, names $($name:ident $lane:literal)*) => {
        impl $type {$(
            #[doc = concat!("Lane ", $lane, ".")]
            #[inline]
            pub const fn $name(self) -> $scalar {
                self.0[$lane]
            }
        )*}
    };
    ($type:ident, $scalar:ty, 3) => {
        by_lanes!($type, $scalar, names x 0 y 1 z 2);

        impl $type {
            /// The cross product.
            #[inline]
            pub fn cross(self, other: Self) -> Self {
                let ([a, b, c], [x, y, z]) = (self.0, other.0);
                Self([b * z - c * y, c * x - a * z, a * y - b * x])
            }
        }

        // SAFETY: it holds only scalars, and padding.
        #[cfg(feature = "bytemuck")]
        unsafe impl bytemuck::AnyBitPattern for $type {}
    };
    ($type:ident, $scalar:ty, $lanes:tt) => {
        by_lanes!($type, $scalar, names_of $lanes);

        // SAFETY: it holds only scalars, and their number is a power of two, which leaves no padding.
        #[cfg(feature = "bytemuck")]
        unsafe impl bytemuck::Pod for $type {}
    };
    ($type:ident, $scalar:ty, names_of 2) => { by_lanes!($type, $scalar, names x 0 y 1); };
    ($type:ident, $scalar:ty, names_of 4) => { by_lanes!($type, $scalar, names x 0 y 1 z 2 w 3); };
    ($type:ident, $scalar:ty, names_of $lanes:tt) => {};
}

macro_rules! vectors {
    ($($scalar:ty, $name:literal $classes:tt: $($type:ident $lanes:tt $bytes:literal),*;)*) => {$($(
        #[doc = concat!("OpenCL's `", $name, $lanes, "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($bytes))]
        pub struct $type(pub [$scalar; $lanes]);

        const _: () = assert!(size_of::<$type>() == size_of::<$scalar>() * usize::next_power_of_two($lanes));

        // SAFETY: it holds only scalars, with the size and alignment that the specification gives.
        unsafe impl Element for $type {
            const NAME: &'static str = concat!($name, $lanes);
            const EXTENSION: Option<&'static str> = <$scalar>::EXTENSION;
        }

        // SAFETY: it holds only scalars.
        #[cfg(feature = "bytemuck")]
        unsafe impl bytemuck::Zeroable for $type {}

        impl $type {
            /// A vector with this value in every lane.
            #[inline]
            pub const fn splat(value: $scalar) -> Self {
                Self([value; $lanes])
            }

            /// The sum of the products of the lanes.
            #[inline]
            pub fn dot(self, other: Self) -> $scalar {
                (self * other).0.into_iter().sum()
            }

            /// The lesser in each lane.
            #[inline]
            pub fn min(self, other: Self) -> Self {
                Self(zip(self.0, other.0, <$scalar>::min))
            }

            /// The greater in each lane.
            #[inline]
            pub fn max(self, other: Self) -> Self {
                Self(zip(self.0, other.0, <$scalar>::max))
            }
        }

        operators!($type, $scalar: Add add AddAssign add_assign, Sub sub SubAssign sub_assign,
            Mul mul MulAssign mul_assign, Div div DivAssign div_assign);
        by_class!($type, $scalar, $classes);
        by_lanes!($type, $scalar, $lanes);

        impl Sum for $type {
            fn sum<I: Iterator<Item = Self>>(vectors: I) -> Self {
                vectors.fold(Self::default(), Add::add)
            }
        }

        impl From<[$scalar; $lanes]> for $type {
            #[inline]
            fn from(lanes: [$scalar; $lanes]) -> Self {
                Self(lanes)
            }
        }

        impl Deref for $type {
            type Target = [$scalar; $lanes];

            #[inline]
            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl DerefMut for $type {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }
    )*)*};
}

vectors! {
    i8, "char" [integer signed]: Char2 2 2, Char3 3 4, Char4 4 4, Char8 8 8, Char16 16 16;
    u8, "uchar" [integer]: UChar2 2 2, UChar3 3 4, UChar4 4 4, UChar8 8 8, UChar16 16 16;
    i16, "short" [integer signed]: Short2 2 4, Short3 3 8, Short4 4 8, Short8 8 16, Short16 16 32;
    u16, "ushort" [integer]: UShort2 2 4, UShort3 3 8, UShort4 4 8, UShort8 8 16, UShort16 16 32;
    i32, "int" [integer signed]: Int2 2 8, Int3 3 16, Int4 4 16, Int8 8 32, Int16 16 64;
    u32, "uint" [integer]: UInt2 2 8, UInt3 3 16, UInt4 4 16, UInt8 8 32, UInt16 16 64;
    i64, "long" [integer signed]: Long2 2 16, Long3 3 32, Long4 4 32, Long8 8 64, Long16 16 128;
    u64, "ulong" [integer]: ULong2 2 16, ULong3 3 32, ULong4 4 32, ULong8 8 64, ULong16 16 128;
    Half, "half" [signed]: Half2 2 4, Half3 3 8, Half4 4 8, Half8 8 16, Half16 16 32;
    f32, "float" [signed real]: Float2 2 8, Float3 3 16, Float4 4 16, Float8 8 32, Float16 16 64;
    f64, "double" [signed real]: Double2 2 16, Double3 3 32, Double4 4 32, Double8 8 64, Double16 16 128;
}
