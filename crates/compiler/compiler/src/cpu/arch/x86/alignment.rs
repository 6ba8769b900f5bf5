//! Keeps x86's aligned moves away from the program's memory. A cast such as `(float4 *)(row + 1)` would make them
//! fault, but only in the versions that leave the vector whole.

use ferrocl_llvm::{Module, Opcode, Place};

/// No instruction demands this alignment.
const HARMLESS: u32 = 8;

pub fn relax(module: Module) {
    for at in module.instructions() {
        match at.opcode() {
            Some(opcode @ (Opcode::LLVMLoad | Opcode::LLVMStore)) => {
                // A store past the cache has tested its address.
                let is_proved = at.operand((opcode == Opcode::LLVMStore).into()).is(Opcode::LLVMAlloca)
                    || at.metadata("nontemporal").is_some();
                if !is_proved && !at.is_atomic() {
                    at.aligned(at.alignment().min(HARMLESS));
                }
            }
            _ if at.callee().is_some_and(|callee| callee.name().starts_with("llvm.mem")) => {
                (0..2).for_each(|index| at.remove_attribute(Place::Parameter(index), "align"));
            }
            _ => {}
        }
    }
}
