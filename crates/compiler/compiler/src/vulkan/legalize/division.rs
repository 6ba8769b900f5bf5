//! Expands divisions and remainders of more than 32 bits.
//!
//! SPIR-V has those of 64 bits, but no GPU has. NVIDIA's driver calls a subroutine, even for a constant divisor, and that
//! [misleads it](crate::vulkan::nvidia_faults). Mesa multiplies where the divisor is a constant, and that is left to it.

use ferrocl_abi::vulkan::Driver;
use ferrocl_llvm::{Builder, Opcode, Value};
use ferrocl_spmd::is_division;

use super::bits::{from_lanes, lanes};
use super::wide::is_wide;
use super::with_control_flow;

/// Keeps an estimate below the quotient. The two conversions and the product may each be one unit in the last
/// place too large, and Vulkan's division two and a half, which is less than these eight.
const UNDERESTIMATE: f64 = 1.0 - 8.0 * f32::EPSILON as f64;
/// Each finds over 19 bits of the quotient.
const ESTIMATES: usize = 4;

pub fn expand(function: Value, driver: Driver) {
    for at in function.instructions().into_iter().filter(|at| at.opcode().is_some_and(is_division)) {
        let ty = at.ty().scalar();
        if is_wide(ty) {
            at.replace_and_erase(with_control_flow(at, |builder| by_magnitudes(builder, at, long_division)));
        } else if ty.bits() > 32 && (driver == Driver::Nvidia || !at.operand(1).is_constant()) {
            at.replace_and_erase(by_magnitudes(&Builder::before(at), at, by_estimates));
        }
    }
}

/// `divide` gives the quotient and the remainder of two unsigned scalars.
fn by_magnitudes(builder: &Builder, at: Value, divide: fn(&Builder, Value, Value) -> [Value; 2]) -> Value {
    use Opcode::*;
    let (ty, is_quotient) = (at.ty().scalar(), at.is(LLVMUDiv) || at.is(LLVMSDiv));
    let sign_of = |value| builder.binary(LLVMAShr, value, ty.constant(i64::from(ty.bits()) - 1));
    let negated_if = |sign, value| builder.sub(builder.xor(value, sign), sign);
    let in_lane = |(dividend, divisor)| {
        if at.is(LLVMUDiv) || at.is(LLVMURem) {
            return divide(builder, dividend, divisor)[usize::from(!is_quotient)];
        }
        let signs = [dividend, divisor].map(sign_of);
        let [quotient, rest] = divide(builder, negated_if(signs[0], dividend), negated_if(signs[1], divisor));
        if is_quotient { negated_if(builder.xor(signs[0], signs[1]), quotient) } else { negated_if(signs[0], rest) }
    };
    let pairs = lanes(builder, at.operand(0)).into_iter().zip(lanes(builder, at.operand(1)));
    from_lanes(builder, &pairs.map(in_lane).collect::<Vec<_>>(), at.ty())
}

/// Takes away multiples of the divisor that `float` estimates. At most one is left after them.
fn by_estimates(builder: &Builder, dividend: Value, divisor: Value) -> [Value; 2] {
    let (ty, float) = (dividend.ty(), builder.context().float());
    let approximate = |value| builder.cast(Opcode::LLVMUIToFP, value, float);
    let reciprocal = builder.fdiv(float.float_constant(UNDERESTIMATE), approximate(divisor));
    let (mut quotient, mut rest) = (ty.zero(), dividend);
    for _ in 0..ESTIMATES {
        let estimate = builder.cast(Opcode::LLVMFPToUI, builder.fmul(approximate(rest), reciprocal), ty);
        quotient = builder.add(quotient, estimate);
        rest = builder.sub(rest, builder.mul(estimate, divisor));
    }
    let fits = builder.not(builder.below(rest, divisor));
    [builder.add(quotient, builder.resize(fits, ty, false)), builder.select(fits, builder.sub(rest, divisor), rest)]
}

/// A loop that finds one bit in each round.
fn long_division(builder: &Builder, dividend: Value, divisor: Value) -> [Value; 2] {
    let (context, ty, before) = (builder.context(), dividend.ty(), builder.block());
    let [round, after] = [(); 2].map(|()| builder.new_block(""));
    builder.jump(round);
    builder.move_to_end(round);
    let starts = [context.i32(ty.bits().into()), dividend, ty.zero()];
    let [left, digits, rest] = starts.map(|start| builder.phi(start.ty(), &[(start, before)]));
    let (one, top) = (ty.constant(1), ty.constant(i64::from(ty.bits()) - 1));
    let longer = builder.or(builder.shl(rest, one), builder.lshr(digits, top));
    let fits = builder.or(builder.is_not_zero(builder.lshr(rest, top)), builder.not(builder.below(longer, divisor)));
    let next_rest = builder.select(fits, builder.sub(longer, divisor), longer);
    let next_digits = builder.or(builder.shl(digits, one), builder.resize(fits, ty, false));
    let next_left = builder.sub(left, context.i32(1));
    for (phi, next) in [(left, next_left), (digits, next_digits), (rest, next_rest)] {
        phi.add_incoming(next, round);
    }
    builder.branch(builder.is_not_zero(next_left), round, after);
    builder.move_to_end(after);
    [next_digits, next_rest]
}
