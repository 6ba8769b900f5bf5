//! The high halves of 64-bit products, and the divisions by constants that come to those.
//!
//! LLVM would make them lane by lane. Where the target's vectors are long enough, four products of 32-bit halves are
//! faster.

use ferrocl_llvm::{Builder, Opcode, Value};

use super::Emitter;

fn shifted(builder: &Builder, value: Value, bits: u32) -> Value {
    builder.lshr(value, value.ty().constant(bits.into()))
}

fn low_half(builder: &Builder, value: Value) -> Value {
    builder.and(value, value.ty().constant(u32::MAX.into()))
}

/// All bits are set where the value is negative.
fn sign(builder: &Builder, value: Value) -> Value {
    builder.binary(Opcode::LLVMAShr, value, value.ty().constant(63))
}

fn negated_if(builder: &Builder, sign: Value, value: Value) -> Value {
    builder.sub(builder.xor(value, sign), sign)
}

/// The high half of an unsigned product, from the 32-bit products that vector units have.
fn high_half(builder: &Builder, a: Value, b: Value) -> Value {
    let low = |value| low_half(builder, value);
    let high = |value| shifted(builder, value, 32);
    let middle = builder.add(builder.mul(high(a), low(b)), high(builder.mul(low(a), low(b))));
    let carry = high(builder.add(builder.mul(low(a), high(b)), low(middle)));
    builder.add(builder.add(builder.mul(high(a), high(b)), high(middle)), carry)
}

/// As in Granlund and Montgomery, *Division by Invariant Integers using Multiplication*. The divisor is no power of
/// two.
fn unsigned_quotient(builder: &Builder, dividend: Value, divisor: u64) -> Value {
    let (bits, divisor) = ((divisor - 1).ilog2() + 1, u128::from(divisor));
    let short = (1_u128 << (63 + bits)).div_ceil(divisor);
    if short * divisor - (1 << (63 + bits)) <= 1 << (bits - 1) {
        return shifted(builder, high_half(builder, dividend, dividend.ty().constant(short as i64)), bits - 1);
    }
    let factor = (((1 << bits) - divisor) << 64) / divisor + 1;
    let estimate = high_half(builder, dividend, dividend.ty().constant(factor as i64));
    shifted(builder, builder.add(estimate, shifted(builder, builder.sub(dividend, estimate), 1)), bits - 1)
}

impl Emitter<'_> {
    /// A 128-bit product of factors that have 64 bits.
    pub(super) fn long_product(&self, product: Value, part: usize) -> Option<Value> {
        let (builder, word) = (self.builder, self.builder.context().int(64));
        // Whether a factor is a signed word or an unsigned one, if it is either.
        let is_signed_word = |factor: Value| match factor.opcode() {
            Some(opcode @ (Opcode::LLVMZExt | Opcode::LLVMSExt)) => {
                (factor.operand(0).ty().bits() <= 64).then_some(opcode == Opcode::LLVMSExt)
            }
            _ => {
                if !factor.is_constant() {
                    return None;
                }
                let low = builder.resize(factor, word, false);
                [false, true].into_iter().find(|&is_signed| builder.resize(low, factor.ty(), is_signed) == factor)
            }
        };
        if product.ty().bits() != 128 {
            return None;
        }
        let factors = [0, 1].map(|index| product.operand(index));
        let are_signed = [is_signed_word(factors[0])?, is_signed_word(factors[1])?];
        let [a, b] = factors.map(|factor| builder.resize(self.vector(factor, part), self.vector_type(word), false));
        let mut high = high_half(builder, a, b);
        for (own, other) in [(a, b), (b, a)].into_iter().zip(are_signed).filter_map(|(pair, is)| is.then_some(pair)) {
            high = builder.sub(high, builder.and(sign(builder, own), other));
        }
        let [high, low] =
            [high, builder.mul(a, b)].map(|half| builder.resize(half, self.vector_type(product.ty()), false));
        Some(builder.or(builder.shl(high, high.ty().constant(64)), low))
    }

    /// A 64-bit quotient or remainder by a constant that is no power of two.
    pub(super) fn long_division(&self, division: Value, part: usize) -> Option<Value> {
        use Opcode::*;
        let (builder, opcode) = (self.builder, division.opcode()?);
        let divisor = division.operand(1).as_int().filter(|_| division.ty().bits() == 64)?;
        let is_signed = matches!(opcode, LLVMSDiv | LLVMSRem);
        let size = if is_signed { divisor.unsigned_abs() } else { divisor as u64 };
        if size.count_ones() <= 1 {
            return None;
        }
        let dividend = builder.freeze(self.vector(division.operand(0), part));
        let divisor = dividend.ty().constant(divisor);
        let quotient = if is_signed {
            let magnitude = negated_if(builder, sign(builder, dividend), dividend);
            negated_if(
                builder,
                sign(builder, builder.xor(dividend, divisor)),
                unsigned_quotient(builder, magnitude, size),
            )
        } else {
            unsigned_quotient(builder, dividend, size)
        };
        Some(match opcode {
            LLVMSDiv | LLVMUDiv => quotient,
            // This product is cheaper, and so are those that the remainder goes into.
            LLVMURem if size <= u32::MAX.into() => {
                low_half(builder, builder.sub(dividend, builder.mul(low_half(builder, quotient), divisor)))
            }
            _ => builder.sub(dividend, builder.mul(quotient, divisor)),
        })
    }
}
