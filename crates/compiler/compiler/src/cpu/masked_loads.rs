//! Keeps masked loads in their place.
//!
//! InstCombine in LLVM 22 folds `select(mask, masked.load(p, mask), other)` into a new load at the `select`, even past
//! a store to `p`. A `freeze` between the two hides the pattern for as long as that pass may run.

use ferrocl_llvm::{Builder, Module, Opcode, Value, pipeline};

fn all(module: Module) -> Vec<Value> {
    let is_masked_load = |function: &Value| function.name().starts_with("llvm.masked.load.");
    module.functions().into_iter().filter(is_masked_load).flat_map(Value::users).collect()
}

pub fn pin(module: Module) {
    if !pipeline::allows("pin-masked-loads") {
        return;
    }
    for load in all(module) {
        let users = load.users();
        if users.iter().all(|user| user.is(Opcode::LLVMFreeze)) {
            continue;
        }
        let frozen = Builder::before(load.next().expect("a block ends in a terminator")).freeze(load);
        for user in users {
            user.replace_operand(load, frozen);
        }
    }
}

/// Instruction selection can then fold the loads into their users.
pub fn release(module: Module) {
    for load in all(module) {
        for freeze in load.users().into_iter().filter(|user| user.is(Opcode::LLVMFreeze)) {
            freeze.replace_and_erase(load);
        }
    }
}
