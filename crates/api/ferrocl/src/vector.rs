//! OpenCL C's vector types. Each is aligned to its size, and a vector of three takes the room of four.

use std::ops::{Deref, DerefMut};

use crate::{Element, Half};

macro_rules! vectors {
    ($($scalar:ty, $name:literal: $($type:ident $lanes:literal $bytes:literal),*;)*) => {$($(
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

        impl From<[$scalar; $lanes]> for $type {
            fn from(lanes: [$scalar; $lanes]) -> Self {
                Self(lanes)
            }
        }

        impl Deref for $type {
            type Target = [$scalar; $lanes];

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl DerefMut for $type {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }
    )*)*};
}

vectors! {
    i8, "char": Char2 2 2, Char3 3 4, Char4 4 4, Char8 8 8, Char16 16 16;
    u8, "uchar": UChar2 2 2, UChar3 3 4, UChar4 4 4, UChar8 8 8, UChar16 16 16;
    i16, "short": Short2 2 4, Short3 3 8, Short4 4 8, Short8 8 16, Short16 16 32;
    u16, "ushort": UShort2 2 4, UShort3 3 8, UShort4 4 8, UShort8 8 16, UShort16 16 32;
    i32, "int": Int2 2 8, Int3 3 16, Int4 4 16, Int8 8 32, Int16 16 64;
    u32, "uint": UInt2 2 8, UInt3 3 16, UInt4 4 16, UInt8 8 32, UInt16 16 64;
    i64, "long": Long2 2 16, Long3 3 32, Long4 4 32, Long8 8 64, Long16 16 128;
    u64, "ulong": ULong2 2 16, ULong3 3 32, ULong4 4 32, ULong8 8 64, ULong16 16 128;
    Half, "half": Half2 2 4, Half3 3 8, Half4 4 8, Half8 8 16, Half16 16 32;
    f32, "float": Float2 2 8, Float3 3 16, Float4 4 16, Float8 8 32, Float16 16 64;
    f64, "double": Double2 2 16, Double3 3 32, Double4 4 32, Double8 8 64, Double16 16 128;
}
