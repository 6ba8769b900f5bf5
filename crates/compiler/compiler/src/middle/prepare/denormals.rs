//! Makes `-cl-denorms-are-zero` flush in the same places in every version.
//!
//! The processor flushes the operands of each operation that it runs, but the optimizer removes some, such as a product
//! with an argument that is now known to be one. So each operand is first flushed by `llvm.canonicalize`, which the
//! optimizer keeps. When it is done, those go that the processor will repeat anyway.

use ferrocl_llvm::{Builder, Module, Opcode, Type, Value};
use ferrocl_spmd::intrinsic_name;

use super::Floats;

fn is_call_of(value: Value, names: &[&str]) -> bool {
    intrinsic_name(value).is_some_and(|name| names.contains(&&*name))
}

fn is_arithmetic(value: Value) -> bool {
    use Opcode::*;
    matches!(value.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv)) || is_call_of(value, &["fma", "sqrt"])
}

fn reads_numbers(value: Value) -> bool {
    use Opcode::*;
    is_arithmetic(value)
        || matches!(value.opcode(), Some(LLVMFCmp | LLVMFPExt | LLVMFPTrunc))
        || is_call_of(value, &["minnum", "maxnum", "floor", "ceil", "ldexp"])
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
                at.set_operand(index, Builder::before(at).math("llvm.canonicalize", &[operand]));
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
    for at in module.instructions().filter(|&at| floats.flushes(at.ty()) && is_arithmetic(at)) {
        // Instruction selection would fold it with no regard for the mode.
        if at.operands().all(Value::is_constant) {
            let builder = Builder::before(at);
            at.set_operand(0, builder.fmul(at.operand(0), hidden_one(&builder, at.ty())));
        }
    }
    for flush in module.instructions().filter(|&at| floats.flushes(at.ty()) && is_call_of(at, &["canonicalize"])) {
        let source = flush.operand(0);
        for user in flush.users() {
            if is_sure_to_run(source) || is_sure_to_run(user) {
                user.replace_operand(flush, source);
            }
        }
        // LLVM's own lowering is this product too, but it crashes on short vectors.
        if flush.is_used() {
            let builder = Builder::before(flush);
            flush.replace_uses(builder.fmul(source, hidden_one(&builder, flush.ty())));
        }
        flush.erase();
    }
}

/// A one that no later step knows to be constant.
fn hidden_one(builder: &Builder, ty: Type) -> Value {
    let one = builder.math("llvm.arithmetic.fence", &[ty.scalar().float_constant(1.0)]);
    if ty.is_vector() { builder.splat(one, ty.length() as u32) } else { one }
}

/// Whether a value is an operation that instruction selection has no way to remove.
fn is_sure_to_run(value: Value) -> bool {
    let may_be_neutral = |operand: Value| match operand.as_floats() {
        Some(numbers) => numbers.iter().any(|number| [0.0, 1.0].contains(&number.abs())),
        None => operand.is(Opcode::LLVMSelect),
    };
    is_arithmetic(value) && !value.operands().any(may_be_neutral)
}
