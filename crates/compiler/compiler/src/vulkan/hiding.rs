//! Hides from the driver's optimizer the operands that would tempt it to change a result.
//!
//! Drivers are made for graphics, and not every GPU lets a module ask for more. Whatever the module declares,
//! Mesa's lavapipe does the first five of these, and NVIDIA's driver the last. Others may do the same.
//!
//! | It takes | For | Which loses |
//! | --- | --- | --- |
//! | `x + 0`, `x * 0`, `0 / x`, `x - x` | `x`, or zero | the sign of a zero, or a NaN |
//! | a choice between 0 and -1 | a negated truth value | the sign of the zero |
//! | `x * 1`, `x == 0` | `x`, a test of its bits | the flushing of a denormal |
//! | `fma` of two constants | a sum | the single rounding |
//! | an integer with few digits | exact in `half` | an overflow |
//! | a number that was narrowed and widened again | the number itself | the rounding |

use ferrocl_abi::vulkan::Profile;
use ferrocl_llvm::{IntPredicate, Opcode, Value};
use ferrocl_spmd::intrinsic_name;

use crate::gpu::approximate::hide_operand;
use crate::gpu::calls;
use crate::gpu::entry::Entry;
use crate::middle::prepare::Floats;
use crate::portable::GLOBAL;

pub fn hide_operands(entry: &Entry<'_>, profile: &Profile, floats: Floats) {
    let flushes = !floats.flushed_bits.is_empty();
    let is_old_lavapipe = profile.driver.is_old_lavapipe();
    // A newer one keeps the signs of zeros, but still drops a product with a one that it has found.
    let must_find_no_constant = is_old_lavapipe || profile.driver.is_lavapipe() && flushes;
    for at in entry.function.instructions() {
        for index in 0..at.operand_count().min(3) {
            if is_tempting(at, index, flushes)
                || must_find_no_constant && may_turn_out_constant(at, index)
                || is_old_lavapipe && is_signed_bound(at, index)
            {
                hide_operand(entry, at, index);
            }
        }
    }
}

/// A fence means nothing to the driver.
pub fn unfenced(value: Value) -> Value {
    if intrinsic_name(value).as_deref() == Some("arithmetic.fence") { unfenced(value.operand(0)) } else { value }
}

/// The numbers of a constant, in any order. A fenced vector has been taken apart into fenced lanes.
fn numbers(value: Value) -> Option<Vec<f64>> {
    let value = unfenced(value);
    if !value.is(Opcode::LLVMInsertElement) {
        return value.as_floats();
    }
    let others = if value.operand(0).is_undefined() { Vec::new() } else { numbers(value.operand(0))? };
    Some([others, numbers(value.operand(1))?].concat())
}

/// Whether a number may come straight from a wider one. It is followed through so many moves.
fn is_narrowed(value: Value, depth: u32) -> bool {
    use Opcode::*;
    let value = unfenced(value);
    let moves = matches!(value.opcode(), Some(LLVMPHI | LLVMSelect | LLVMFreeze | LLVMFNeg))
        || matches!(value.opcode(), Some(LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector))
        || matches!(intrinsic_name(value).as_deref(), Some("fabs" | "canonicalize"));
    let mut sources = value.is_instruction().then(|| value.operands()).into_iter().flatten();
    value.is(LLVMFPTrunc)
        || moves
            && (depth == 0 || sources.any(|source| source.ty().scalar().is_float() && is_narrowed(source, depth - 1)))
}

fn is_division_call(value: Value) -> bool {
    value.is_instruction() && calls(value, "__spirv_divide_f32")
}

/// Beside a constant, an old lavapipe finds no number negative that was extended from 32 bits to 64.
fn is_signed_bound(at: Value, index: u32) -> bool {
    use IntPredicate::*;
    at.is(Opcode::LLVMICmp)
        && matches!(at.int_predicate(), LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE)
        && at.operand(index).ty().scalar() == at.context().int(64)
        && at.operand(index).is_constant()
}

/// The driver finds constants of its own, as in an array of zeros or a loop that it unrolls. Only what comes from a
/// buffer, or from arithmetic that has been through this pass, is safe from that.
fn may_turn_out_constant(at: Value, index: u32) -> bool {
    use Opcode::*;
    let is_arithmetic = |value: Value| {
        matches!(value.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv)) || is_division_call(value)
    };
    let operand = unfenced(at.operand(index));
    let is_from_buffer = operand.is(LLVMLoad) && operand.operand(0).ty().address_space() == GLOBAL;
    is_arithmetic(at) && index < 2 && !is_arithmetic(operand) && !is_from_buffer && numbers(operand).is_none()
}

fn is_tempting(at: Value, index: u32, flushes: bool) -> bool {
    use Opcode::*;
    let operand = at.operand(index);
    let has = |magnitude: f64| numbers(operand).is_some_and(|all| all.iter().any(|number| number.abs() == magnitude));
    match at.opcode() {
        Some(LLVMFAdd | LLVMFDiv) => has(0.0),
        Some(LLVMCall) if is_division_call(at) => index < 2 && has(0.0),
        Some(LLVMFSub) => has(0.0) || index == 1 && operand == at.operand(0),
        Some(LLVMFMul) => has(0.0) || has(1.0),
        Some(LLVMFPTrunc) => at.ty().scalar().bits() == 16 && matches!(operand.opcode(), Some(LLVMSIToFP | LLVMUIToFP)),
        Some(LLVMFCmp) => flushes && has(0.0),
        Some(LLVMSelect) => index > 0 && has(0.0) && numbers(at.operand(3 - index)).is_some(),
        Some(LLVMFPExt) => is_narrowed(operand, 6),
        Some(LLVMCall) if index == 1 && intrinsic_name(at).as_deref() == Some("fma") => {
            numbers(operand).is_some() && numbers(at.operand(0)).is_some()
        }
        _ => false,
    }
}
