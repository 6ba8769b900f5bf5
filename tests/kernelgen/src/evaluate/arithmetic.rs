//! What each operation does to one component.

use super::Undefined;
use crate::tree::{Atomic, Binary, Builtin, Class, Comparison, Type};

pub fn binary(operator: Binary, ty: Type, left: u64, right: u64, wraps: bool) -> Result<u64, Undefined> {
    if ty.is_float() {
        // A double has over twice the digits of the narrower types, so rounding twice does no harm.
        let (left, right) = (ty.real(left), ty.real(right));
        return Ok(ty.round(match operator {
            Binary::Add => left + right,
            Binary::Sub => left - right,
            Binary::Mul => left * right,
            _ => left / right,
        }));
    }
    // Scalars are promoted to `int` before a shift.
    let shift = right % u64::from(if ty.is_vector() { ty.bits } else { ty.bits.max(32) });
    let (left, right) = (ty.integer(left), ty.integer(right));
    let exact = match operator {
        Binary::Add => left + right,
        Binary::Sub => left - right,
        Binary::Mul => left.wrapping_mul(right),
        Binary::Div | Binary::Rem if right == 0 || left / right > ty.most() => return Err(Undefined::Arithmetic),
        Binary::Div => left / right,
        Binary::Rem => left % right,
        Binary::And => left & right,
        Binary::Or => left | right,
        Binary::Xor => left ^ right,
        Binary::Left => return Ok(ty.wrap(left << shift)),
        Binary::Right => left >> shift,
    };
    let overflows = ty.class == Class::Signed && !(ty.least()..=ty.most()).contains(&exact);
    if overflows && !wraps { Err(Undefined::Arithmetic) } else { Ok(ty.wrap(exact)) }
}

pub fn compare(comparison: Comparison, ty: Type, left: u64, right: u64) -> bool {
    let order = if ty.is_float() {
        ty.real(left).partial_cmp(&ty.real(right))
    } else {
        Some(ty.integer(left).cmp(&ty.integer(right)))
    };
    order.map_or(comparison == Comparison::Unequal, |order| match comparison {
        Comparison::Less => order.is_lt(),
        Comparison::AtMost => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::AtLeast => order.is_ge(),
        Comparison::Equal => order.is_eq(),
        Comparison::Unequal => order.is_ne(),
    })
}

pub fn builtin(function: Builtin, ty: Type, bits: [u64; 3]) -> Result<u64, Undefined> {
    let [a, b, c] = bits.map(|bits| ty.integer(bits));
    let real = |index: usize| ty.real(bits[index]);
    Ok(match function {
        Builtin::Min => ty.wrap(a.min(b)),
        Builtin::Max => ty.wrap(a.max(b)),
        Builtin::Clamp if b > c => return Err(Undefined::Arithmetic),
        Builtin::Clamp => ty.wrap(a.clamp(b, c)),
        Builtin::MulHigh => ty.wrap(a.wrapping_mul(b) >> ty.bits),
        Builtin::Rotate => {
            let shifted = i128::from(bits[0]) << (bits[1] % u64::from(ty.bits));
            ty.wrap(shifted | shifted >> ty.bits)
        }
        Builtin::AddSaturated => ty.saturate(a + b),
        Builtin::SubSaturated => ty.saturate(a - b),
        Builtin::HalfAdd => ty.wrap((a + b) >> 1),
        Builtin::Ones => bits[0].count_ones().into(),
        Builtin::LeadingZeros => (bits[0].leading_zeros() + ty.bits - 64).into(),
        Builtin::Magnitude => ty.round(real(0).abs()),
        Builtin::Floor => ty.round(real(0).floor()),
        Builtin::Fma if ty.bits == 32 => ty.round((real(0) as f32).mul_add(real(1) as f32, real(2) as f32).into()),
        Builtin::Fma => ty.round(real(0).mul_add(real(1), real(2))),
        Builtin::RealMin | Builtin::RealMax if is_open_choice(ty, bits[0], bits[1]) => {
            return Err(Undefined::UnspecifiedBits);
        }
        Builtin::RealMin => ty.round(real(0).min(real(1))),
        Builtin::RealMax => ty.round(real(0).max(real(1))),
        Builtin::Root => ty.round(real(0).sqrt()),
    })
}

/// Devices differ on zeros of both signs, and on a NaN that might be a signalling one.
fn is_open_choice(ty: Type, left: u64, right: u64) -> bool {
    let is_odd_nan = |bits| ty.real(bits).is_nan() && !ty.is_some_nan(bits);
    left != right && ty.real(left) == ty.real(right) || is_odd_nan(left) || is_odd_nan(right)
}

pub fn atomic(operation: Atomic, ty: Type, old: u64, operand: u64) -> u64 {
    let (old, operand) = (ty.integer(old), ty.integer(operand));
    ty.wrap(match operation {
        Atomic::Add | Atomic::AddBySwapping | Atomic::AddByExchanging | Atomic::AddUnderLock => old + operand,
        Atomic::Sub => old - operand,
        Atomic::Min => old.min(operand),
        Atomic::Max => old.max(operand),
        Atomic::And => old & operand,
        Atomic::Or => old | operand,
        Atomic::Xor => old ^ operand,
        Atomic::Exchange => operand,
    })
}
