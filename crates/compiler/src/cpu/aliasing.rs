//! Which pointers are known to reach memory that no other does.

use ferrocl_abi::program::ArgumentKind;
use ferrocl_llvm::{Opcode, Value};
use ferrocl_spmd::object_of;

use super::item::{Input, Item};
use crate::portable::{LOCAL, PRIVATE};

pub fn unaliased(item: &Item) -> Vec<u32> {
    let records: Vec<_> = (0..item.structs.len())
        .filter(|&index| matches!(item.kernel.arguments[index].kind, ArgumentKind::Image { .. }))
        .collect();
    let is_record = |object: Value| records.iter().any(|&index| item.get(Input::Argument(index)) == object);
    let makes_pointer = |at: &Value| match at.opcode() {
        Some(Opcode::LLVMLoad) => at.ty().scalar().is_pointer() && !object_of(at.operand(0)).is_some_and(is_record),
        opcode => opcode == Some(Opcode::LLVMIntToPtr),
    };
    let talks_to_other_groups = |at: &Value| match at.opcode() {
        Some(opcode @ (Opcode::LLVMLoad | Opcode::LLVMStore | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg)) => {
            let pointer = at.operand((opcode == Opcode::LLVMStore).into());
            (at.is_atomic() || at.is_volatile())
                && ![LOCAL, PRIVATE].contains(&object_of(pointer).unwrap_or(pointer).ty().address_space())
        }
        _ => false,
    };
    let instructions = item.function.instructions();
    let is_alone = !instructions.iter().any(talks_to_other_groups) && !item.kernel.enqueues;
    let is_disjoint =
        item.version.disjoint && !instructions.iter().any(makes_pointer) && !item.get(Input::Variables).is_used();
    let stands_apart = |input: Input| match input {
        Input::Local(_) => true,
        Input::Argument(index) => match &item.kernel.arguments[index] {
            argument if matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant) => {
                is_alone && is_disjoint
            }
            argument => argument.kind == ArgumentKind::Local || item.record(index).is_some(),
        },
        _ => false,
    };
    (0..).zip(&item.inputs).filter(|&(_, &input)| stands_apart(input)).map(|(index, _)| index).collect()
}
