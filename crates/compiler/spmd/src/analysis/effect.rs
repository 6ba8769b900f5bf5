//! What an instruction does besides giving a value. The analyses and widening all sort instructions by this.

use ferrocl_llvm::{Opcode, Place, Value};

use super::address::object_of;
use crate::LOCAL_SPACE;
use crate::edit::{is_division, is_harmless_divisor};
use crate::primitive::Primitive;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Only informs the optimizer.
    Hint,
    /// Arithmetic that has a vector form.
    Arithmetic,
    /// A call whose result depends on its arguments alone.
    PureCall,
    /// A load that is not atomic.
    Load,
    /// A store that is not atomic.
    Store,
    /// A phi or a terminator.
    Control,
    Other,
}

/// Which types an intrinsic is overloaded on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overload {
    Argument,
    /// The first argument, and the second is a literal.
    ArgumentWithLiteral,
    ResultAndArgument,
    BothArguments,
}

/// The [`base_name`] of the intrinsic that a call names.
pub fn intrinsic_name(call: Value) -> Option<String> {
    call.callee().filter(|callee| callee.is_intrinsic()).map(base_name)
}

/// The name of an intrinsic, without `llvm.` and its type suffixes.
pub fn base_name(intrinsic: Value) -> String {
    let is_type = |word: &str| word.get(1..2).is_some_and(|second| second.as_bytes()[0].is_ascii_digit());
    intrinsic.name().split('.').skip(1).take_while(|word| !is_type(word)).collect::<Vec<_>>().join(".")
}

/// How to declare the vector form of an intrinsic that works element by element.
pub fn overload(name: &str) -> Option<Overload> {
    Some(match name {
        "sqrt" | "fabs" | "fma" | "fmuladd" | "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum"
        | "maximumnum" | "copysign" | "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round" | "roundeven"
        | "canonicalize" | "bswap" | "bitreverse" | "ctpop" | "fshl" | "fshr" | "smin" | "smax" | "umin" | "umax"
        | "sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat" | "arithmetic.fence" => Overload::Argument,
        _ if name.ends_with(".with.overflow") => Overload::Argument,
        "abs" | "ctlz" | "cttz" | "is.fpclass" => Overload::ArgumentWithLiteral,
        "fptosi.sat" | "fptoui.sat" | "scmp" | "ucmp" | "lrint" | "llrint" => Overload::ResultAndArgument,
        "ldexp" | "ptrmask" => Overload::BothArguments,
        _ => return None,
    })
}

pub fn effect(instruction: Value) -> Effect {
    use Opcode::*;
    match instruction.opcode() {
        Some(LLVMPHI | LLVMBr | LLVMSwitch | LLVMRet | LLVMUnreachable) => Effect::Control,
        Some(LLVMLoad) if !instruction.is_atomic() => Effect::Load,
        Some(LLVMStore) if !instruction.is_atomic() => Effect::Store,
        Some(LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMAlloca) => Effect::Other,
        Some(LLVMCall) => call_effect(instruction),
        _ => Effect::Arithmetic,
    }
}

fn call_effect(call: Value) -> Effect {
    if let Some(primitive) = Primitive::of(call) {
        return if primitive.is_pure() { Effect::Arithmetic } else { Effect::Other };
    }
    match intrinsic_name(call).as_deref() {
        Some("assume" | "lifetime.start" | "lifetime.end" | "experimental.noalias.scope.decl" | "prefetch") => {
            Effect::Hint
        }
        Some(name) if overload(name).is_some() => Effect::Arithmetic,
        _ if call.callee().is_some_and(|callee| callee.attribute_value(Place::Function, "memory") == Some(0)) => {
            Effect::PureCall
        }
        _ => Effect::Other,
    }
}

/// The operands that are values of the program: not a call's function or a branch's blocks.
pub fn inputs(instruction: Value) -> impl Iterator<Item = Value> {
    instruction.operands().filter(|operand| operand.is_instruction() || operand.is_argument())
}

/// The address of a load, store or atomic operation.
pub fn pointer_of(access: Value) -> Value {
    access.operand(access.is(Opcode::LLVMStore).into())
}

/// Whether an access goes to local memory for certain.
pub fn is_local(access: Value) -> bool {
    let pointer = pointer_of(access);
    object_of(pointer).unwrap_or(pointer).ty().address_space() == LOCAL_SPACE
}

/// The value that a load gives or a store takes.
pub fn datum_of(access: Value) -> Value {
    if access.is(Opcode::LLVMStore) { access.operand(0) } else { access }
}

pub fn may_trap(instruction: Value) -> bool {
    instruction.opcode().is_some_and(is_division) && !is_harmless_divisor(instruction.operand(1))
}
