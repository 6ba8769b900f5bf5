//! Decides which products are fused, uses and then drops the fast-math flags, guards integer division, and keeps the
//! overflow of a conversion to `half`.

use ferrocl_llvm::sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReciprocal};
use ferrocl_llvm::{Builder, Module, Opcode, Place, Value};

use super::Floats;
use super::fence::fence_result;

pub fn settle(module: Module, floats: Floats) {
    let has_fma = floats.narrowest_fused_bits.is_some();
    if module.instructions().any(|at| at.fast_math() != 0) {
        // Products and sums meet only once variables have become values.
        module.optimize("function(sroa)");
        module.instructions().for_each(|at| use_liberties(at, has_fma));
        module.instructions().filter(|at| at.fast_math() != 0).for_each(Value::clear_fast_math);
    }
    module.instructions().for_each(|at| settle_instruction(at, floats));
    for function in module.functions().into_iter().filter(|function| !function.is_intrinsic()) {
        for option in ["no-infs", "no-nans", "no-signed-zeros", "unsafe", "approx-func"] {
            function.remove_property(&format!("{option}-fp-math"));
        }
        // These would turn a NaN or an unset variable that is merely passed on into undefined behaviour.
        let places = (0..function.parameters().len() as u32).map(Place::Parameter).chain([Place::Result]);
        let holders: Vec<_> = function.users().into_iter().filter(|user| user.callee().is_some()).collect();
        for place in places {
            for holder in holders.iter().chain([&function]) {
                holder.remove_attribute(place, "nofpclass");
                holder.remove_attribute(place, "noundef");
            }
        }
    }
}

fn use_liberties(at: Value, has_fma: bool) {
    let allows = |value: Value, flag| value.fast_math() & flag != 0;
    match at.opcode() {
        Some(opcode @ (Opcode::LLVMFAdd | Opcode::LLVMFSub)) if has_fma && allows(at, LLVMFastMathAllowContract) => {
            let is_product = |value: Value| value.is(Opcode::LLVMFMul) && allows(value, LLVMFastMathAllowContract);
            let Some(side) = (0..2).find(|&side| is_product(at.operand(side))) else { return };
            let (builder, product) = (Builder::before(at), at.operand(side));
            let mut operands = [product.operand(0), product.operand(1), at.operand(1 - side)];
            if opcode == Opcode::LLVMFSub {
                let negated = if side == 0 { 2 } else { 0 };
                operands[negated] = builder.fneg(operands[negated]);
            }
            at.replace_and_erase(builder.math("llvm.fmuladd", &operands));
        }
        Some(Opcode::LLVMFDiv) if allows(at, LLVMFastMathAllowReciprocal) => {
            let is_moderate = |divisor: f64| (1e-4..1e4).contains(&divisor.abs());
            if let Some(divisor) = at.operand(1).as_float().filter(|&divisor| is_moderate(divisor)) {
                at.replace_and_erase(Builder::before(at).fmul(at.operand(0), at.ty().float_constant(1.0 / divisor)));
            }
        }
        _ => {}
    }
}

fn settle_instruction(at: Value, floats: Floats) {
    use Opcode::*;
    match at.opcode() {
        Some(opcode @ (LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem)) => guard_division(at, opcode),
        // Only the built-in functions still have these, and they discard a result that is out of range.
        Some(opcode @ (LLVMFPToSI | LLVMFPToUI)) => {
            let builder = Builder::before(at);
            at.replace_and_erase(builder.freeze(builder.cast(opcode, at.operand(0), at.ty())));
        }
        // LLVM 22 takes an integer with few significant bits for one that `half` holds, however large it is, and then
        // skips the `half` on the way to a wider type.
        Some(LLVMFPTrunc) if at.ty().scalar().bits() == 16 => fence_result(at),
        Some(LLVMSIToFP | LLVMUIToFP) if at.ty().scalar().bits() == 16 && at.operand(0).ty().scalar().bits() > 16 => {
            fence_result(at);
        }
        Some(LLVMCall) if at.callee().is_some_and(|callee| callee.name().starts_with("llvm.fmuladd.")) => {
            let (builder, operands) = (Builder::before(at), at.arguments());
            at.replace_and_erase(if floats.narrowest_fused_bits.is_some_and(|bits| at.ty().scalar().bits() >= bits) {
                builder.math("llvm.fma", &operands)
            } else {
                builder.fadd(builder.fmul(operands[0], operands[1]), operands[2])
            });
        }
        _ => {}
    }
}

/// OpenCL lets no division trap. The guard looks at the divisor alone, so that a uniform one stays uniform.
fn guard_division(at: Value, opcode: Opcode) {
    if at.operand(1).as_int().is_some_and(|divisor| divisor > 0) {
        return;
    }
    let (builder, ty) = (Builder::before(at), at.ty());
    let divisor = builder.freeze(at.operand(1));
    let traps = match opcode {
        Opcode::LLVMSDiv | Opcode::LLVMSRem => builder.below(builder.add(divisor, ty.constant(1)), ty.constant(2)),
        _ => builder.equal(divisor, ty.zero()),
    };
    let mut result = builder.binary(opcode, at.operand(0), builder.select(traps, ty.constant(1), divisor));
    if opcode == Opcode::LLVMSDiv {
        result = builder.select(builder.equal(divisor, ty.constant(-1)), builder.sub(ty.zero(), result), result);
    }
    at.replace_and_erase(result);
}
