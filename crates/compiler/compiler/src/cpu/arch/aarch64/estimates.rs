//! Writes the estimate of a reciprocal square root as a root and a division.
//!
//! NEON's own estimate has only 8 bits, and the steps that refine it overflow for a denormal. This runs ahead of
//! `flush-denormals`, which must see both operations.

use ferrocl_llvm::{Builder, Module};

use crate::middle::primitives;

/// What two roundings leave. The built-in functions do not refine such an estimate.
pub const BITS: u32 = 22;

pub fn expand(module: Module) {
    for call in primitives::calls(module, "rsqrt_estimate") {
        let builder = Builder::before(call);
        let root = builder.math("llvm.sqrt", &[call.operand(0)]);
        call.replace_and_erase(builder.fdiv(call.ty().float_constant(1.0), root));
    }
}
