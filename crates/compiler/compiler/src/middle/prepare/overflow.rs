//! Lets signed integers wrap round, as hashes and random number generators count on although C forbids it.
//!
//! An optimizer that trusts the rule finds `(x * x + 1) / 2` never to be negative, and one that has had no time to look
//! does not. Indices and loop counters keep the promise, since fast addressing and trip counts rest on it.

use std::collections::HashSet;

use ferrocl_llvm::{Module, Opcode, Value};
use ferrocl_spmd::intrinsic_name;

const NO_SIGNED_WRAP: &str = "ferrocl.nsw";

/// Runs before inlining, and [`trust_indices`] after it.
pub fn allow(module: Module) {
    for at in module.instructions() {
        allow_negative_offsets(at);
        suspend_promise(at);
    }
}

/// Clang promises that an unsigned index does not move a pointer back, which `row[get_global_id(0) - 1]` breaks.
fn allow_negative_offsets(at: Value) {
    if at.is(Opcode::LLVMGetElementPtr) && !at.operands().skip(1).all(Value::is_constant) {
        at.allow_unsigned_wrap_of_address();
    }
}

/// What a value is used for shows only after inlining, so until then a mark stands for the promise.
fn suspend_promise(at: Value) {
    use Opcode::*;
    if matches!(at.opcode(), Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl)) && at.has_no_signed_wrap() {
        at.drop_promises();
        at.set_metadata(NO_SIGNED_WRAP, Some(at.context().metadata_node(&[])));
    }
}

pub fn trust_indices(module: Module) {
    for index in indices_and_counters(&module.instructions().collect::<Vec<_>>()) {
        if index.metadata(NO_SIGNED_WRAP).is_some() {
            index.without_wrap(true, false);
        }
    }
}

fn indices_and_counters(instructions: &[Value]) -> HashSet<Value> {
    let mut pending = Vec::new();
    for &at in instructions {
        if at.is(Opcode::LLVMGetElementPtr) {
            pending.extend(at.operands().skip(1));
        } else if at.is(Opcode::LLVMICmp) && at.operands().any(is_counter) {
            pending.extend(at.operands());
        }
    }
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        if passes_on_an_index(value) && found.insert(value) {
            pending.extend(value.operands());
        }
    }
    found
}

/// Whether a value is a variable to which each round of a loop adds, or that sum. What is loaded makes a total.
fn is_counter(value: Value) -> bool {
    let is_step = |sum: Value, phi: Value| {
        matches!(sum.opcode(), Some(Opcode::LLVMAdd | Opcode::LLVMSub))
            && sum.operand(0) == phi
            && !sum.operand(1).is(Opcode::LLVMLoad)
            && phi.is(Opcode::LLVMPHI)
            && phi.operands().any(|incoming| incoming == sum)
    };
    value.is_instruction() && value.operands().any(|other| is_step(value, other) || is_step(other, value))
}

/// A mask or a remainder does not: it makes an index of a hash.
fn passes_on_an_index(value: Value) -> bool {
    use Opcode::*;
    match value.opcode() {
        Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMSDiv) => true,
        Some(LLVMSExt | LLVMZExt | LLVMTrunc | LLVMFreeze | LLVMPHI | LLVMSelect) => true,
        _ => matches!(intrinsic_name(value).as_deref(), Some("smin" | "smax")),
    }
}
