//! Settles which zero is the minimum or maximum of +0 and -0.
//!
//! x86 gives one of its operands, and LLVM may swap them in one version and not in another. Here their order is fixed.

use ferrocl_llvm::{Builder, FloatPredicate, Module, Value};
use ferrocl_spmd::intrinsic_name;

pub fn settle_ties(module: Module) {
    module.instructions().for_each(settle_tie);
}

fn settle_tie(call: Value) {
    let second_wins = match intrinsic_name(call).as_deref() {
        Some("minnum") => FloatPredicate::LLVMRealOLT,
        Some("maxnum") => FloatPredicate::LLVMRealOGT,
        _ => return,
    };
    let (first, second) = (call.operand(0), call.operand(1));
    let is_never_zero = |value: Value| value.as_floats().is_some_and(|all| !all.contains(&0.0));
    if is_never_zero(first) || is_never_zero(second) {
        return;
    }
    let builder = Builder::before(call);
    // In this order, x86 needs three instructions, as it does for the intrinsic.
    let number = builder.select(builder.compare_floats(FloatPredicate::LLVMRealUNO, first, first), second, first);
    call.replace_and_erase(builder.select(builder.compare_floats(second_wins, second, number), second, number));
}
