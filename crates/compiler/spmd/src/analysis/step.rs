//! How a value changes from one lane to the next, and how integer arithmetic carries that along.

use ferrocl_llvm::{FloatPredicate, Opcode, Type, Value};

use super::address::gep_terms;
use super::effect::{inputs, intrinsic_name};
use crate::primitive::Primitive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Each lane holds `by` more than the one before. That is certain for the lowest `bits` bits, and likely for all.
    Linear {
        by: i64,
        bits: u32,
    },
    Varying,
}

const ALL_BITS: u32 = 64;

impl Step {
    pub const UNIFORM: Self = Self::exact(0);

    pub const fn exact(by: i64) -> Self {
        Self::Linear { by, bits: ALL_BITS }
    }

    pub const fn likely(by: i64) -> Self {
        Self::Linear { by, bits: 0 }
    }

    pub fn by(self) -> Option<i64> {
        match self {
            Self::Linear { by, .. } => Some(by),
            Self::Varying => None,
        }
    }

    pub fn holds_for(self, wanted: u32) -> bool {
        matches!(self, Self::Linear { bits, .. } if bits >= wanted)
    }

    pub fn is_exact(self) -> bool {
        self.holds_for(ALL_BITS)
    }

    fn map(self, rule: impl FnOnce(i64, u32) -> Self) -> Self {
        match self {
            Self::Linear { by, bits } => rule(by, bits),
            Self::Varying => self,
        }
    }

    pub fn limited_to(self, limit: u32) -> Self {
        self.map(|by, bits| Self::Linear { by, bits: bits.min(limit) })
    }

    pub fn plus(self, other: Self) -> Self {
        self.map(|a, a_bits| other.map(|b, b_bits| Self::Linear { by: a.wrapping_add(b), bits: a_bits.min(b_bits) }))
    }

    pub fn times(self, factor: i64) -> Self {
        self.map(|by, bits| Self::Linear {
            by: by.wrapping_mul(factor),
            bits: ALL_BITS.min(bits + factor.trailing_zeros()),
        })
    }

    /// Of a value that is, in all lanes, one or the other.
    pub fn join(self, other: Self) -> Self {
        other.map(|by, bits| if self.by() == Some(by) { self.limited_to(bits) } else { Self::Varying })
    }

    /// In a type of `width` bits.
    pub fn truncated(self, width: u32) -> Self {
        let unused = ALL_BITS - width.min(ALL_BITS);
        self.map(|by, bits| Self::Linear {
            by: by << unused >> unused,
            bits: if bits >= width { ALL_BITS } else { bits },
        })
    }

    /// After a value of type `from` has been extended, which breaks the run if it wraps round.
    pub fn extended(self, from: Type) -> Self {
        if self == Self::UNIFORM { self } else { self.limited_to(from.bits()) }
    }
}

/// The step of an arithmetic instruction whose operands are not all uniform. A row has `span` lanes.
pub fn derive(instruction: Value, step_of: &impl Fn(Value) -> Step, span: u32) -> Step {
    let ty = instruction.ty();
    let is_integral = |ty: Type| ty.is_pointer() || (ty.is_int() && (2..=ALL_BITS).contains(&ty.bits()));
    let step = if is_integral(ty) {
        integer_rule(instruction, step_of, span.into()).truncated(ty.bits())
    } else {
        Step::Varying
    };
    if step == Step::Varying && inputs(instruction).all(|input| step_of(input).by() == Some(0)) {
        return Step::likely(0);
    }
    step
}

fn integer_rule(instruction: Value, step_of: &impl Fn(Value) -> Step, span: u64) -> Step {
    use Opcode::*;
    let step = |index| step_of(instruction.operand(index));
    let literal = || instruction.operand(1).as_int();
    let shift = || literal().filter(|amount| (0..63).contains(amount));
    let reach = |by: i64| by.unsigned_abs().saturating_mul(span);
    // An operation with an unknown uniform value, such as a mask or a modulus, mostly leaves a run whole.
    let with_uniform = || match (step(0).by(), step(1).by()) {
        (Some(by), Some(0)) | (Some(0), Some(by)) => Step::likely(by),
        _ => Step::Varying,
    };
    match instruction.opcode() {
        Some(LLVMAdd) => step(0).plus(step(1)),
        Some(LLVMOr) if instruction.is_disjoint() => step(0).plus(step(1)),
        Some(LLVMSub) => step(0).plus(step(1).times(-1)),
        Some(LLVMMul) => literal().map_or(Step::Varying, |factor| step(0).times(factor)),
        Some(LLVMShl) => shift().map_or(Step::Varying, |amount| step(0).times(1 << amount)),
        Some(LLVMLShr | LLVMAShr) => step(0).limited_to(instruction.ty().bits()).map(|by, bits| match shift() {
            Some(amount) if by % (1 << amount) == 0 => {
                Step::Linear { by: by >> amount, bits: bits.saturating_sub(amount as u32) }
            }
            Some(amount) if reach(by) <= 1 << amount => Step::likely(0),
            _ => Step::Varying,
        }),
        Some(LLVMXor) if literal() == Some(-1) => step(0).times(-1),
        // LLVM writes `63 - i` like this.
        Some(LLVMXor)
            if literal()
                .is_some_and(|ones| ones > 0 && (ones as u64 + 1).is_power_of_two() && ones as u64 + 1 >= span) =>
        {
            step(0).times(-1).limited_to(0)
        }
        Some(LLVMAnd) if literal().is_some() => {
            masked(step(0), instruction.operand(1).as_unsigned().unwrap_or(0), span)
        }
        Some(LLVMAnd | LLVMOr | LLVMXor) => with_uniform().map(|by, _| match literal() {
            Some(bits) if reach(by) > 1 << bits.trailing_zeros().min(63) => Step::Varying,
            _ => Step::likely(by),
        }),
        Some(opcode @ (LLVMURem | LLVMSRem | LLVMUDiv | LLVMSDiv)) if step(1).by() == Some(0) => {
            step(0).map(|by, _| {
                let size = literal().map(i64::unsigned_abs);
                let is_long = size.is_none_or(|size| by == 0 || size % reach(by) == 0 || size / 4 >= reach(by));
                if is_long {
                    Step::likely(if matches!(opcode, LLVMURem | LLVMSRem) { by } else { 0 })
                } else {
                    Step::Varying
                }
            })
        }
        Some(LLVMZExt | LLVMSExt) if is_position(instruction.operand(0)) => step(0),
        Some(LLVMZExt | LLVMSExt | LLVMIntToPtr) => match instruction.operand(0).ty() {
            from if from.bits() < instruction.ty().bits() => step(0).extended(from),
            _ => step(0),
        },
        Some(LLVMFPToSI | LLVMFPToUI) => whole_part(instruction.operand(0), step_of, 8),
        Some(LLVMTrunc | LLVMPtrToInt | LLVMAddrSpaceCast | LLVMFreeze) => step(0),
        Some(LLVMGetElementPtr) => gep_terms(instruction)
            .0
            .into_iter()
            .fold(step(0), |sum, (index, scale)| sum.plus(step_of(index).extended(index.ty()).times(scale))),
        Some(LLVMSelect) if step(0) == Step::UNIFORM => step(1).join(step(2)),
        Some(LLVMSelect) if is_about_position(instruction.operand(0), step_of) => clamped(step(1), step(2)),
        _ => match intrinsic_name(instruction).as_deref() {
            Some("smin" | "smax" | "umin" | "umax" | "usub.sat") => clamped(step(0), step(1)),
            Some("fptosi.sat" | "fptoui.sat") => whole_part(instruction.operand(0), step_of, 8),
            Some("abs") => step(0).limited_to(0),
            _ => Step::Varying,
        },
    }
}

/// Of a floating-point number that may be an index, moved and clamped, such as a coordinate in an image.
fn whole_part(number: Value, step_of: &impl Fn(Value) -> Step, depth: u32) -> Step {
    use Opcode::*;
    if step_of(number).by() == Some(0) {
        return Step::likely(0);
    }
    let step = |index| whole_part(number.operand(index), step_of, depth - 1);
    match number.opcode().filter(|_| depth > 0) {
        Some(LLVMSIToFP | LLVMUIToFP) => step_of(number.operand(0)).limited_to(0),
        Some(LLVMFAdd) => step(0).plus(step(1)),
        Some(LLVMFSub) => step(0).plus(step(1).times(-1)),
        Some(LLVMSelect) if is_bound_test(number.operand(0), number) => clamped(step(1), step(2)),
        Some(LLVMCall) => match intrinsic_name(number).as_deref() {
            Some("floor" | "ceil" | "trunc" | "canonicalize") => step(0),
            Some("minnum" | "maxnum") => clamped(step(0), step(1)),
            _ => Step::Varying,
        },
        _ => Step::Varying,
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

/// These never wrap round.
fn is_position(value: Value) -> bool {
    matches!(Primitive::of(value), Some(Primitive::Id(_) | Primitive::Slot | Primitive::Lane))
}

/// Whether a condition compares indices, and so is the same for most gangs' lanes.
pub fn is_about_position(condition: Value, step_of: &impl Fn(Value) -> Step) -> bool {
    step_of(condition).by().is_some()
        || (condition.is(Opcode::LLVMICmp) && condition.operands().all(|operand| step_of(operand).by().is_some()))
}

/// Of a choice between an index and its bound or its wrapped form.
fn clamped(first: Step, second: Step) -> Step {
    match (first.by(), second.by()) {
        (Some(by), Some(0)) | (Some(0), Some(by)) => Step::likely(by),
        (Some(by), Some(other)) if by == other => Step::likely(by),
        (Some(by), Some(other)) if by == other.wrapping_neg() => Step::likely(by.max(other)),
        _ => Step::Varying,
    }
}

fn masked(step: Step, mask: u64, span: u64) -> Step {
    let low = mask.trailing_zeros().min(62);
    let high = low + (mask >> low).trailing_ones();
    step.map(|by, bits| {
        let reach = u128::from(by.unsigned_abs()) * u128::from(span);
        if by % (1 << low) == 0 && reach <= 1 << high {
            Step::Linear { by, bits: bits.min(high) }
        } else if reach <= 1 << low {
            Step::likely(0)
        } else {
            Step::Varying
        }
    })
}
