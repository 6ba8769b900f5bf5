//! Uses PTX's conversions to integers, which saturate by themselves. LLVM would add a test for each bound.

use ferrocl_llvm::{FloatPredicate, Module, Value};

use crate::middle::prepare::conversions::saturating_sign;
use ferrocl_spmd::by_components;

pub fn lower(module: Module) {
    for call in module.functions().into_iter().filter(|function| function.is_intrinsic()).flat_map(Value::users) {
        let Some(is_signed) = saturating_sign(call) else { continue };
        let widths = (call.operand(0).ty().scalar().bits(), call.ty().scalar().bits());
        let (from, to) = match widths {
            (32, 32) => ("f", "i"),
            (32, 64) => ("f", "ll"),
            (64, 32) => ("d", "i"),
            (64, 64) => ("d", "ll"),
            _ => continue,
        };
        let name = format!("llvm.nvvm.{from}2{}{to}.rz", if is_signed { "" } else { "u" });
        by_components(call, &call.arguments(), |builder, operands| {
            let whole = builder.intrinsic(&name, &[], operands);
            // With 64 bits on either side, NaN gives the lowest signed integer.
            if widths == (32, 32) {
                return whole;
            }
            let is_nan = builder.compare_floats(FloatPredicate::LLVMRealUNO, operands[0], operands[0]);
            builder.select(is_nan, whole.ty().zero(), whole)
        });
    }
}
