//! Writes saturating conversions with comparisons, for x86. LLVM would take a vector of them apart.
//!
//! This runs after the vectorizer, which follows an index through the plain intrinsic.

use ferrocl_llvm::{Builder, FloatPredicate, Module, Opcode, Value};

use crate::middle::prepare::conversions::saturating_sign;

pub fn lower(module: Module) {
    for call in module.functions().into_iter().filter(|function| function.is_intrinsic()).flat_map(Value::users) {
        if let Some(is_signed) = saturating_sign(call) {
            call.replace_and_erase(expand(call, is_signed));
        }
    }
}

fn expand(call: Value, is_signed: bool) -> Value {
    use FloatPredicate::*;
    let (builder, mut number, to) = (Builder::before(call), call.operand(0), call.ty());
    let from = number.ty();
    let beyond = 2_f64.powi(to.scalar().bits() as i32 - i32::from(is_signed));
    let least = from.float_constant(if is_signed { -beyond } else { 0.0 });
    let is_too_large = builder.compare_floats(LLVMRealOGE, number, from.float_constant(beyond));
    if is_signed {
        number = builder.select(builder.compare_floats(LLVMRealORD, number, number), number, from.zero());
    }
    let raised = builder.select(builder.compare_floats(LLVMRealOGT, number, least), number, least);
    let whole = builder.cast(if is_signed { Opcode::LLVMFPToSI } else { Opcode::LLVMFPToUI }, raised, to);
    let greatest = builder.lshr(to.constant(-1), to.constant(is_signed.into()));
    builder.select(is_too_large, greatest, whole)
}
