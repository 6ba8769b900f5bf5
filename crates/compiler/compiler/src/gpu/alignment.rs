//! Makes casts of private and local arrays to wider types safe. A GPU faults on a misaligned access.

use ferrocl_llvm::{Opcode, Place, Value};
use ferrocl_spmd::Placement;

use crate::portable::LOCAL;

pub fn settle(function: Value) {
    for at in function.instructions() {
        match at.opcode() {
            Some(opcode @ (Opcode::LLVMLoad | Opcode::LLVMStore)) if !at.is_atomic() => {
                at.aligned(granted(at.operand((opcode == Opcode::LLVMStore).into()), at.alignment()));
            }
            _ if at.callee().is_some_and(|callee| callee.name().starts_with("llvm.mem")) => {
                for index in 0..2 {
                    if let Some(claimed) = at.attribute_value(Place::Parameter(index), "align") {
                        let alignment = granted(at.operand(index), claimed as u32);
                        at.add_attribute(Place::Parameter(index), "align", alignment.into());
                    }
                }
            }
            _ => {}
        }
    }
}

/// Aligns the arrays that a pointer may lie in, and gives the alignment that an access through it may count on. An
/// offset into local memory is trusted, since tuned kernels rest on wide accesses at indices that only they can judge.
fn granted(pointer: Value, claimed: u32) -> u32 {
    let Placement { objects, alignment } = Placement::of(pointer);
    let is_private = objects.iter().any(|object| object.is(Opcode::LLVMAlloca));
    let granted = if is_private { alignment.min(claimed.into()) as u32 } else { claimed };
    for object in objects {
        if object.is(Opcode::LLVMAlloca) || (object.is_variable() && object.ty().address_space() == LOCAL) {
            object.aligned(object.alignment().max(granted));
        }
    }
    granted
}
