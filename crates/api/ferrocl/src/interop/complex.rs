//! The numbers of `num-complex` as elements.
//!
//! To kernels and formulas they are structs. As a `float2` they would be aligned differently within another struct, and
//! `*` would silently multiply lane by lane. [`Buffer::cast`](crate::Buffer::cast) gives the vectors.

use num_complex::Complex;

use crate::vector::{Double2, Float2};
use crate::{Declarations, Element, Member};

macro_rules! complex {
    ($($real:ty: $name:literal $vector:ident,)*) => {$(
        // SAFETY: `Complex` is `repr(C)`, with these two fields.
        unsafe impl Element for Complex<$real> {
            const NAME: &'static str = $name;

            fn declare(declarations: &mut Declarations) {
                let fields = ["re", "im"].map(|name| <$real>::declarator(name, declarations));
                declarations.add_struct::<Self>(&fields);
            }
        }

        impl From<Complex<$real>> for $vector {
            fn from(number: Complex<$real>) -> Self {
                Self([number.re, number.im])
            }
        }

        impl From<$vector> for Complex<$real> {
            fn from($vector([re, im]): $vector) -> Self {
                Self { re, im }
            }
        }
    )*};
}

complex! {
    f32: "Complex32" Float2,
    f64: "Complex64" Double2,
}
