//! Gives one meaning to all that OpenCL leaves open, so that every version of a kernel gives the same results.
//!
//! LLVM treats such things as undefined or unspecified, and then a scalar, a vector and a folded constant may each get
//! another value. There are three steps, and all come before a version's facts can change the code: one on the
//! program's own code, one when the built-in functions have been linked, and one when all has been inlined.

mod arithmetic;
pub mod conversions;
pub mod denormals;
mod library;
mod overflow;
mod wide;
mod zeros;

use ferrocl_llvm::{Module, Type, Value};

pub use self::library::is_supported;

/// How a target computes with floating-point numbers.
#[derive(Clone, Copy)]
pub struct Floats {
    /// The narrowest type that has a fused multiply-add, if any has.
    pub narrowest_fused_bits: Option<u32>,
    /// The widths of the types whose denormals this kernel flushes to zero.
    pub flushed_bits: &'static [u32],
    /// Whether the minimum and maximum instructions take -0 to be less than +0.
    pub orders_zeros: bool,
}

impl Floats {
    fn flushes(self, ty: Type) -> bool {
        ty.scalar().is_float() && self.flushed_bits.contains(&ty.scalar().bits())
    }
}

fn instructions(module: Module) -> impl Iterator<Item = Value> {
    module.functions().into_iter().flat_map(Value::instructions)
}

/// Before the built-in functions are linked, which are written to need none of this.
pub fn program(module: Module) {
    instructions(module).for_each(library::call_built_in);
    instructions(module).for_each(conversions::settle);
    instructions(module).for_each(overflow::allow_negative_offsets);
    instructions(module).for_each(overflow::suspend_promise);
}

pub fn linked(module: Module, floats: Floats) {
    arithmetic::settle(module, floats);
    denormals::flush_operands(module, floats);
}

pub fn inlined(module: Module, floats: Floats) {
    if !floats.orders_zeros {
        instructions(module).for_each(zeros::settle_tie);
    }
    module.functions().into_iter().for_each(overflow::restore_promises_of_indices);
}
