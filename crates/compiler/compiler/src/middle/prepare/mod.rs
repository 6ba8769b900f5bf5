//! Gives one meaning to all that OpenCL leaves open, so that every version of a kernel gives the same results.
//!
//! LLVM treats such things as undefined or unspecified, and then a scalar, a vector and a folded constant may each get
//! another value. So each of these passes runs before a version's facts can change the code.

pub mod arithmetic;
pub mod conversions;
pub mod denormals;
pub mod fence;
pub mod library;
pub mod overflow;
mod wide;
pub mod zeros;

use ferrocl_llvm::Type;

/// How a target computes with floating-point numbers.
#[derive(Clone, Copy)]
pub struct Floats {
    /// The narrowest type that has a fused multiply-add, if any has.
    pub narrowest_fused_bits: Option<u32>,
    /// The widths of the types whose denormals this kernel flushes to zero.
    pub flushed_bits: &'static [u32],
}

impl Floats {
    fn flushes(self, ty: Type) -> bool {
        ty.scalar().is_float() && self.flushed_bits.contains(&ty.scalar().bits())
    }
}
