//! Makes `-cl-denorms-are-zero` flush in the same places in every version.
//!
//! The processor flushes the operands of each operation that it runs, but the optimizer removes some, such as a product
//! with an argument that is now known to be one. So each operand is first flushed by `llvm.canonicalize`, which the
//! optimizer keeps. When it is done, those go that the processor will repeat anyway.
//!
//! LLVM drops that flush before a comparison, and may then fold the comparison or merge it into a minimum, which flushes
//! its result too. So a comparison gets its operand through `llvm.arithmetic.fence`, and always runs as it stands.

use ferrocl_llvm::{Builder, Module, Opcode, Value};
use ferrocl_spmd::intrinsic_name;

use super::Floats;
use super::fence::fenced;

fn is_call_of(value: Value, names: &[&str]) -> bool {
    intrinsic_name(value).is_some_and(|name| names.contains(&&*name))
}

fn is_arithmetic(value: Value) -> bool {
    use Opcode::*;
    matches!(value.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv)) || is_call_of(value, &["fma", "sqrt"])
}

/// The built-in functions were optimized for denormals, which has turned some of their comparisons into `is.fpclass`.
fn reads_numbers(value: Value) -> bool {
    use Opcode::*;
    is_arithmetic(value)
        || matches!(value.opcode(), Some(LLVMFCmp | LLVMFPExt | LLVMFPTrunc))
        || is_call_of(value, &["minnum", "maxnum", "floor", "ceil", "ldexp", "is.fpclass"])
}

/// LLVM folds these with no regard for the mode.
fn may_fold_to_denormal(value: Value) -> bool {
    value.is(Opcode::LLVMFPTrunc) || is_call_of(value, &["fma", "ldexp"])
}

fn is_flushed(value: Value) -> bool {
    match value.as_floats() {
        Some(numbers) => numbers.iter().all(|&number| number == 0.0 || number.abs() >= f32::MIN_POSITIVE.into()),
        None => {
            is_arithmetic(value)
                || matches!(value.opcode(), Some(Opcode::LLVMSIToFP | Opcode::LLVMUIToFP))
                || is_call_of(value, &["canonicalize"])
        }
    }
}

pub fn flush_operands(module: Module, floats: Floats) {
    if floats.flushed_bits.is_empty() {
        return;
    }
    // An operand shows where it comes from only once variables have become values.
    module.optimize("function(sroa)");
    for at in module.instructions().filter(|&at| reads_numbers(at)) {
        for (index, operand) in (0..).zip(at.operands()) {
            if floats.flushes(operand.ty()) && !is_flushed(operand) {
                let builder = Builder::before(at);
                let mut flushed = builder.math("llvm.canonicalize", &[operand]);
                if at.is(Opcode::LLVMFCmp) {
                    flushed = fenced(&builder, flushed);
                }
                at.set_operand(index, flushed);
            }
        }
        if floats.flushes(at.ty()) && may_fold_to_denormal(at) {
            let builder = Builder::before(at.next().expect("a block ends in a terminator"));
            let (users, flushed) = (at.users(), builder.math("llvm.canonicalize", &[at]));
            users.into_iter().for_each(|user| user.replace_operand(at, flushed));
        }
    }
}

/// Must run after the last optimization of the IR.
pub fn finish(module: Module, floats: Floats) {
    for flush in module.instructions().filter(|&at| floats.flushes(at.ty()) && is_call_of(at, &["canonicalize"])) {
        let source = flush.operand(0);
        for user in flush.users() {
            if is_arithmetic(source) || is_arithmetic(user) || is_fence_of_comparison(user) {
                user.replace_operand(flush, source);
            }
        }
        // LLVM's own lowering is this product too, but it crashes on short vectors.
        if flush.is_used() {
            let builder = Builder::before(flush);
            flush.replace_uses(builder.fmul(source, fenced(&builder, flush.ty().float_constant(1.0))));
        }
        flush.erase();
    }
    // Instruction selection finds constants of its own, and folds them with no regard for the mode.
    for at in module.instructions().filter(|&at| floats.flushes(at.ty()) && is_arithmetic(at)) {
        for (index, operand) in (0..).zip(at.operands()) {
            if operand.ty() == at.ty() && !is_opaque(operand) {
                at.set_operand(index, fenced(&Builder::before(at), operand));
            }
        }
    }
}

/// Whether instruction selection cannot learn a value, once all arithmetic has its fences.
fn is_opaque(value: Value) -> bool {
    let magnitude = if value.is(Opcode::LLVMFNeg) { value.operand(0) } else { value };
    is_arithmetic(magnitude) || is_call_of(magnitude, &["arithmetic.fence"])
}

fn is_fence_of_comparison(value: Value) -> bool {
    is_call_of(value, &["arithmetic.fence"]) && value.users().iter().all(|user| user.is(Opcode::LLVMFCmp))
}
