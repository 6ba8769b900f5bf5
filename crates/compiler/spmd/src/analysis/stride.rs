//! The lattice of the uniformity analysis: a value's *stride* from one lane to the next, and how integer arithmetic
//! carries that along.
//!
//! A stride may be certain for only the low bits of a value, as after an extension, or merely likely, as after a clamp.
//! An access with such an address is tested at run time, unless [versioning](super::versioning) has settled it for the
//! gang.

use ferrocl_llvm::{FloatPredicate, Opcode, Type, Value};

use super::address::gep_terms;
use super::effect::{inputs, intrinsic_name};
use crate::primitive::Primitive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// Each lane holds `amount` more than the one before. That is certain for the lowest `bits` bits, and likely for
    /// all.
    Affine {
        amount: i64,
        bits: u32,
    },
    Varying,
}

const ALL_BITS: u32 = 64;

impl Stride {
    pub const UNIFORM: Self = Self::exact(0);

    pub const fn exact(amount: i64) -> Self {
        Self::Affine { amount, bits: ALL_BITS }
    }

    pub const fn likely(amount: i64) -> Self {
        Self::Affine { amount, bits: 0 }
    }

    pub fn amount(self) -> Option<i64> {
        match self {
            Self::Affine { amount, .. } => Some(amount),
            Self::Varying => None,
        }
    }

    /// Whether the stride is certain for the lowest `wanted` bits.
    pub fn holds_for(self, wanted: u32) -> bool {
        matches!(self, Self::Affine { bits, .. } if bits >= wanted)
    }

    pub fn is_exact(self) -> bool {
        self.holds_for(ALL_BITS)
    }

    fn map(self, rule: impl FnOnce(i64, u32) -> Self) -> Self {
        match self {
            Self::Affine { amount, bits } => rule(amount, bits),
            Self::Varying => self,
        }
    }

    pub fn limited_to(self, limit: u32) -> Self {
        self.map(|amount, bits| Self::Affine { amount, bits: bits.min(limit) })
    }

    pub fn plus(self, other: Self) -> Self {
        self.map(|a, a_bits| {
            other.map(|b, b_bits| Self::Affine { amount: a.wrapping_add(b), bits: a_bits.min(b_bits) })
        })
    }

    pub fn times(self, factor: i64) -> Self {
        self.map(|amount, bits| Self::Affine {
            amount: amount.wrapping_mul(factor),
            bits: ALL_BITS.min(bits + factor.trailing_zeros()),
        })
    }

    /// The stride of a value that is, in all lanes, one or the other.
    pub fn join(self, other: Self) -> Self {
        other.map(|amount, bits| if self.amount() == Some(amount) { self.limited_to(bits) } else { Self::Varying })
    }

    /// The stride in a type of `width` bits.
    pub fn truncated(self, width: u32) -> Self {
        let unused = ALL_BITS - width.min(ALL_BITS);
        self.map(|amount, bits| Self::Affine {
            amount: amount << unused >> unused,
            bits: if bits >= width { ALL_BITS } else { bits },
        })
    }

    /// After a value of type `from` has been extended, which breaks the run if it wraps round.
    pub fn extended(self, from: Type) -> Self {
        if self == Self::UNIFORM { self } else { self.limited_to(from.bits()) }
    }
}

/// The stride of an arithmetic instruction whose operands are not all uniform. A row has `span` lanes.
pub fn derive(instruction: Value, stride_of: &impl Fn(Value) -> Stride, span: u32) -> Stride {
    let ty = instruction.ty();
    let is_integral = |ty: Type| ty.is_pointer() || (ty.is_int() && (2..=ALL_BITS).contains(&ty.bits()));
    let stride = if is_integral(ty) {
        integer_rule(instruction, stride_of, span.into()).truncated(ty.bits())
    } else {
        Stride::Varying
    };
    if stride == Stride::Varying && inputs(instruction).all(|input| stride_of(input).amount() == Some(0)) {
        return Stride::likely(0);
    }
    stride
}

/// The transfer function of the analysis for one integer or pointer instruction.
fn integer_rule(instruction: Value, stride_of: &impl Fn(Value) -> Stride, span: u64) -> Stride {
    use Opcode::*;
    let stride = |index| stride_of(instruction.operand(index));
    let literal = || instruction.operand(1).as_int();
    let shift = || literal().filter(|places| (0..63).contains(places));
    let reach = |amount: i64| amount.unsigned_abs().saturating_mul(span);
    // An operation with an unknown uniform value, such as a mask or a modulus, mostly leaves a run whole.
    let with_uniform = || match (stride(0).amount(), stride(1).amount()) {
        (Some(amount), Some(0)) | (Some(0), Some(amount)) => Stride::likely(amount),
        _ => Stride::Varying,
    };
    match instruction.opcode() {
        Some(LLVMAdd) => stride(0).plus(stride(1)),
        Some(LLVMOr) if instruction.is_disjoint() => stride(0).plus(stride(1)),
        Some(LLVMSub) => stride(0).plus(stride(1).times(-1)),
        Some(LLVMMul) => literal().map_or(Stride::Varying, |factor| stride(0).times(factor)),
        Some(LLVMShl) => shift().map_or(Stride::Varying, |places| stride(0).times(1 << places)),
        Some(LLVMLShr | LLVMAShr) => stride(0).limited_to(instruction.ty().bits()).map(|amount, bits| match shift() {
            Some(places) if amount % (1 << places) == 0 => {
                Stride::Affine { amount: amount >> places, bits: bits.saturating_sub(places as u32) }
            }
            Some(places) if reach(amount) <= 1 << places => Stride::likely(0),
            _ => Stride::Varying,
        }),
        Some(LLVMXor) if literal() == Some(-1) => stride(0).times(-1),
        // LLVM writes `63 - i` like this.
        Some(LLVMXor)
            if literal()
                .is_some_and(|ones| ones > 0 && (ones as u64 + 1).is_power_of_two() && ones as u64 + 1 >= span) =>
        {
            stride(0).times(-1).limited_to(0)
        }
        Some(LLVMAnd) if literal().is_some() => {
            masked(stride(0), instruction.operand(1).as_unsigned().unwrap_or(0), span)
        }
        Some(LLVMAnd | LLVMOr | LLVMXor) => with_uniform().map(|amount, _| match literal() {
            Some(bits) if reach(amount) > 1 << bits.trailing_zeros().min(63) => Stride::Varying,
            _ => Stride::likely(amount),
        }),
        Some(opcode @ (LLVMURem | LLVMSRem | LLVMUDiv | LLVMSDiv)) if stride(1).amount() == Some(0) => {
            stride(0).map(|amount, _| {
                let size = literal().map(i64::unsigned_abs);
                let is_long =
                    size.is_none_or(|size| amount == 0 || size % reach(amount) == 0 || size / 4 >= reach(amount));
                if is_long {
                    Stride::likely(if matches!(opcode, LLVMURem | LLVMSRem) { amount } else { 0 })
                } else {
                    Stride::Varying
                }
            })
        }
        Some(LLVMZExt | LLVMSExt) if is_position(instruction.operand(0)) => stride(0),
        Some(LLVMZExt | LLVMSExt | LLVMIntToPtr) => match instruction.operand(0).ty() {
            from if from.bits() < instruction.ty().bits() => stride(0).extended(from),
            _ => stride(0),
        },
        Some(LLVMFPToSI | LLVMFPToUI) => whole_part(instruction.operand(0), stride_of, 8),
        Some(LLVMTrunc | LLVMPtrToInt | LLVMAddrSpaceCast | LLVMFreeze) => stride(0),
        Some(LLVMGetElementPtr) => gep_terms(instruction)
            .0
            .into_iter()
            .fold(stride(0), |sum, (index, scale)| sum.plus(stride_of(index).extended(index.ty()).times(scale))),
        Some(LLVMSelect) if stride(0) == Stride::UNIFORM => stride(1).join(stride(2)),
        Some(LLVMSelect) if is_about_position(instruction.operand(0), stride_of) => clamped(stride(1), stride(2)),
        _ => match intrinsic_name(instruction).as_deref() {
            Some("smin" | "smax" | "umin" | "umax" | "usub.sat") => clamped(stride(0), stride(1)),
            Some("fptosi.sat" | "fptoui.sat") => whole_part(instruction.operand(0), stride_of, 8),
            Some("abs") => stride(0).limited_to(0),
            _ => Stride::Varying,
        },
    }
}

/// The stride of the integer part of a floating-point number that may be an index, moved and clamped, such as a
/// coordinate in an image.
fn whole_part(number: Value, stride_of: &impl Fn(Value) -> Stride, depth: u32) -> Stride {
    use Opcode::*;
    if stride_of(number).amount() == Some(0) {
        return Stride::likely(0);
    }
    let stride = |index| whole_part(number.operand(index), stride_of, depth - 1);
    match number.opcode().filter(|_| depth > 0) {
        Some(LLVMSIToFP | LLVMUIToFP) => stride_of(number.operand(0)).limited_to(0),
        Some(LLVMFAdd) => stride(0).plus(stride(1)),
        Some(LLVMFSub) => stride(0).plus(stride(1).times(-1)),
        Some(LLVMSelect) if is_bound_test(number.operand(0), number) => clamped(stride(1), stride(2)),
        Some(LLVMCall) => match intrinsic_name(number).as_deref() {
            Some("floor" | "ceil" | "trunc" | "canonicalize") => stride(0),
            Some("minnum" | "maxnum") => clamped(stride(0), stride(1)),
            _ => Stride::Varying,
        },
        _ => Stride::Varying,
    }
}

/// Whether a condition compares the two sides of a choice, or tests for NaN as `fmin` and `fmax` do.
fn is_bound_test(condition: Value, choice: Value) -> bool {
    let is_compared = |arm| condition.operands().any(|side| side == choice.operand(arm));
    match condition.opcode() {
        Some(Opcode::LLVMFCmp) if condition.float_predicate() == FloatPredicate::LLVMRealUNO => true,
        Some(Opcode::LLVMFCmp) => is_compared(1) && is_compared(2),
        _ => false,
    }
}

/// Whether a value is a position, which never wraps round.
fn is_position(value: Value) -> bool {
    matches!(Primitive::of(value), Some(Primitive::Id(_) | Primitive::Slot | Primitive::Lane))
}

/// Whether a condition compares indices, and so is the same for most gangs' lanes.
pub fn is_about_position(condition: Value, stride_of: &impl Fn(Value) -> Stride) -> bool {
    stride_of(condition).amount().is_some()
        || (condition.is(Opcode::LLVMICmp) && condition.operands().all(|operand| stride_of(operand).amount().is_some()))
}

/// The stride of a choice between an index and its bound or its wrapped form.
fn clamped(first: Stride, second: Stride) -> Stride {
    match (first.amount(), second.amount()) {
        (Some(amount), Some(0)) | (Some(0), Some(amount)) => Stride::likely(amount),
        (Some(amount), Some(other)) if amount == other => Stride::likely(amount),
        (Some(amount), Some(other)) if amount == other.wrapping_neg() => Stride::likely(amount.max(other)),
        _ => Stride::Varying,
    }
}

/// The stride of a value after an `and` with a constant.
fn masked(stride: Stride, mask: u64, span: u64) -> Stride {
    let low = mask.trailing_zeros().min(62);
    let high = low + (mask >> low).trailing_ones();
    stride.map(|amount, bits| {
        let reach = u128::from(amount.unsigned_abs()) * u128::from(span);
        if amount % (1 << low) == 0 && reach <= 1 << high {
            Stride::Affine { amount, bits: bits.min(high) }
        } else if reach <= 1 << low {
            Stride::likely(0)
        } else {
            Stride::Varying
        }
    })
}
