//! Gives a value to a conversion from a float that is out of an integer's range.
//!
//! It saturates, and NaN becomes zero. A type narrower than `int` takes the low bits of the `int`, as it does on other
//! drivers and in C on the host: `(uchar)300.0f` is 44. `builtins/cl/convert.cl` follows the same rule.

use ferrocl_llvm::{Builder, Module, Opcode, Type, Value};
use ferrocl_spmd::intrinsic_name;

use super::wide;

/// Whether the result is signed, if this is a call of one of LLVM's saturating conversions.
pub fn saturating_sign(call: Value) -> Option<bool> {
    match intrinsic_name(call)?.as_str() {
        "fptosi.sat" => Some(true),
        "fptoui.sat" => Some(false),
        _ => None,
    }
}

/// Writes the conversion of a scalar or a vector.
pub fn to_integer(builder: &Builder, mut value: Value, to: Type, is_signed: bool) -> Value {
    if to.scalar().bits() > 64 {
        return wide::to_integer(builder, value, to, is_signed);
    }
    let context = builder.context();
    if value.ty().scalar().bits() < 32 {
        value = builder.cast(Opcode::LLVMFPExt, value, value.ty().with_scalar(context.float()));
    }
    let is_narrow = to.scalar().bits() < 32;
    let whole = if is_narrow { to.with_scalar(context.int(32)) } else { to };
    let name = if is_signed || is_narrow { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" };
    builder.resize(builder.intrinsic(name, &[whole, value.ty()], &[value]), to, false)
}

pub fn settle(module: Module) {
    module.instructions().for_each(settle_cast);
}

fn settle_cast(at: Value) {
    use Opcode::*;
    match at.opcode() {
        Some(opcode @ (LLVMFPToSI | LLVMFPToUI)) => {
            at.replace_and_erase(to_integer(&Builder::before(at), at.operand(0), at.ty(), opcode == LLVMFPToSI));
        }
        Some(opcode @ (LLVMSIToFP | LLVMUIToFP)) if at.operand(0).ty().scalar().bits() > 64 => {
            at.replace_and_erase(wide::to_float(&Builder::before(at), at.operand(0), at.ty(), opcode == LLVMSIToFP));
        }
        _ => {}
    }
}
