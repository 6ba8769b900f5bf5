//! Weighs the two ways to widen the program's own vectors, before they would be scalarized.
//!
//! Split into components, they must be shuffled on their way from and to memory, and long ones spill. Kept whole, those
//! of neighbouring work-items stand end to end in the registers, and are shuffled only where the program does so. So
//! they stay whole if the kernel does little but stream them through memory, or if their components would spill.

use ferrocl_llvm::{Opcode, Value};

use super::access::{Pattern, is_element, is_whole_element};
use super::effect::{Effect, datum_of, effect, intrinsic_name, overload};
use super::stride::Stride;
use super::{Body, Plan};

/// How much more an instruction counts in a loop.
const LOOP_WEIGHT: u64 = 16;
/// With this much arithmetic for each shuffle saved, the choice among the shapes of split gangs gains more.
const ARITHMETIC_PER_SHUFFLE: u64 = 2;

pub enum Treatment {
    ByElement,
    Rearranged,
    Serial,
}

/// How an instruction that takes or gives a vector is widened, if vectors stay whole.
pub fn treatment(at: Value) -> Treatment {
    use Opcode::*;
    let values = || at.operands().filter(|operand| !operand.is_function()).chain([at]);
    let is_in_range = |index: Value| index.as_unsigned().is_some_and(|index| index < at.operand(0).ty().length());
    match at.opcode() {
        _ if values().any(|value| !value.ty().scalar().is_int() && !value.ty().scalar().is_float()) => {
            Treatment::Serial
        }
        Some(LLVMExtractElement | LLVMInsertElement) if !at.operands().last().is_some_and(is_in_range) => {
            Treatment::Serial
        }
        Some(LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector) => Treatment::Rearranged,
        Some(LLVMBitCast) if !values().all(|value| is_element(value.ty().scalar())) => Treatment::Serial,
        Some(LLVMCall) if intrinsic_name(at).is_none_or(|name| overload(&name).is_none()) => Treatment::Serial,
        _ => Treatment::ByElement,
    }
}

/// The vector that an instruction gives, or else the first that it takes.
pub fn vector_of(at: Value) -> Option<Value> {
    [at].into_iter().chain(at.operands()).find(|value| value.ty().is_vector())
}

/// `plan` keeps the vectors whole, and a gang that splits them has `split_lanes`. Costs are for that many work-items.
pub fn pays(body: &Body, plan: &Plan, split_lanes: u32) -> bool {
    let (mut saved, mut spent, mut arithmetic) = (0, 0, 0);
    for (number, block) in body.cfg.blocks() {
        let weight = if body.cfg.nodes[number].loop_id.is_some() { LOOP_WEIGHT } else { 1 };
        for at in block.instructions() {
            let is_access = matches!(effect(at), Effect::Load | Effect::Store);
            let access_group = plan.accesses.groups.get(&at);
            let is_contiguous = access_group.is_some_and(|access_group| access_group.pattern == Pattern::Strided(1));
            if plan.shapes.stride(if is_access { datum_of(at) } else { at }) != Stride::Varying
                && access_group.is_none()
            {
                continue;
            }
            let Some(ty) = vector_of(at).map(Value::ty) else {
                spent += weight * u64::from(split_lanes / plan.gang.lanes - 1);
                arithmetic += weight;
                continue;
            };
            let registers = u64::from(ty.bits().div_ceil(32));
            match (effect(at), treatment(at)) {
                _ if is_access && is_contiguous && is_whole_element(ty) => {
                    saved += weight * registers.max(ty.length()) * u64::from(ty.length().ilog2());
                }
                (Effect::Control, _) => {}
                // Split, two of these would take all registers.
                (Effect::Arithmetic, Treatment::ByElement) if registers >= split_lanes.max(8).into() => {
                    saved += weight * registers;
                }
                (Effect::Arithmetic, Treatment::ByElement) => arithmetic += weight * registers,
                (Effect::Arithmetic, Treatment::Rearranged) => spent += weight * registers,
                _ => return false,
            }
        }
    }
    saved > spent + arithmetic / ARITHMETIC_PER_SHUFFLE
}
