//! Flushes denormals everywhere, on a GPU that does so in `Fma` alone. NVIDIA's driver is such a one.
//!
//! The optimizer and the built-in functions count on one rule for all operations. So sums and products become fused
//! multiply-adds, which that GPU runs at the same rate, and comparisons and divisions get their numbers through one.
//! This runs when no further arithmetic will be added.

use ferrocl_llvm::{Builder, Opcode, Value};
use ferrocl_spmd::{by_components, intrinsic_name};

use super::hiding::unfenced;
use crate::gpu::approximate::{hidden, is_single};
use crate::gpu::calls;
use crate::gpu::entry::Entry;

/// Those that follow the same rule as the GPU's `Fma`.
fn is_flushed(value: Value) -> bool {
    use Opcode::*;
    let value = unfenced(value);
    if value.is(LLVMFNeg) || intrinsic_name(value).as_deref() == Some("fabs") {
        return is_flushed(value.operand(0));
    }
    value.as_floats().is_some_and(|all| all.iter().all(|&number| !(number as f32).is_subnormal()))
        || matches!(value.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMSIToFP | LLVMUIToFP))
        || intrinsic_name(value).as_deref() == Some("fma")
}

/// A product with one, which is then fused like any other.
fn flush(builder: &Builder, value: Value) -> Value {
    builder.fmul(value, value.ty().float_constant(1.0))
}

pub fn flush_by_fma(entry: &Entry<'_>) {
    use Opcode::*;
    for at in entry.function.instructions() {
        let divides = is_single(at) && (at.is(LLVMFDiv) || calls(at, "__spirv_divide_f32"));
        if divides || at.is(LLVMFCmp) && is_single(at.operand(0)) {
            for index in (0..2).filter(|&index| !is_flushed(at.operand(index))) {
                at.set_operand(index, flush(&Builder::before(at), at.operand(index)));
            }
        }
        if divides {
            let users = at.users();
            let flushed = flush(&Builder::before(at.next().expect("a block ends in a terminator")), at);
            users.into_iter().for_each(|user| user.replace_operand(at, flushed));
        }
    }

    // The driver would turn `Fma` with such a constant back into a sum or a product.
    let builder = Builder::before(entry.function.entry().after_phis());
    let [one, minus_one, minus_zero] =
        [1.0, -1.0, -0.0].map(|number| hidden(entry, &builder, builder.context().float().float_constant(number)));
    for at in entry.function.instructions().into_iter().filter(|&at| is_single(at)) {
        let Some(opcode @ (LLVMFAdd | LLVMFSub | LLVMFMul)) = at.opcode() else { continue };
        by_components(at, &[at.operand(0), at.operand(1)], |builder, x| {
            let operands = match opcode {
                LLVMFAdd => [x[1], one, x[0]],
                LLVMFSub => [x[1], minus_one, x[0]],
                _ => [x[0], x[1], minus_zero],
            };
            builder.math("llvm.fma", &operands)
        });
    }
}
