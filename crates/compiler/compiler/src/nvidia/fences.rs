//! Gives `mem_fence` the scope of a work-group, where no more of it could be seen.
//!
//! OpenCL asks for that scope only. But programs pass messages between groups with it, so the built-in function orders
//! global memory for the whole device, which also empties a multiprocessor's cache. A kernel that has no way to receive
//! such a message can do without: one that only adds to counters, say.

use ferrocl_llvm::{Block, Module, Opcode, Place, Value};
use ferrocl_spmd::{Placement, reachable};

use super::inline_ptx::{self, Effect};
use crate::middle::builtins::is_provided;
use crate::native::demangle;
use crate::portable::LOCAL;

const MARK: &str = "ferrocl.mem_fence";

/// Must run before the built-in functions are inlined.
pub fn mark(module: Module) {
    let is_legacy =
        |function: &Value| is_provided(*function) && demangle(&function.name()).ends_with("mem_fence(unsigned int)");
    for at in module.defined_functions().filter(is_legacy).flat_map(Value::instructions) {
        if at.is(Opcode::LLVMFence) {
            at.set_metadata(MARK, Some(module.context().metadata_node(&[])));
        }
    }
}

/// The parameters that are only read must say so.
pub fn narrow(function: Value) {
    let instructions = function.instructions();
    let fences: Vec<_> = instructions.iter().copied().filter(|at| at.metadata(MARK).is_some()).collect();
    if fences.is_empty()
        || inline_ptx::any_has(function.module(), Effect::Memory)
        || instructions.iter().any(|&at| receives(at))
    {
        return;
    }
    // A plain load may poll too, but only in a loop whose fence keeps it from being hoisted.
    let blocks = || fences.iter().map(|fence| fence.block());
    let (later, earlier) = (reachable(blocks(), Block::successors), reachable(blocks(), Block::predecessors));
    if later.intersection(&earlier).flat_map(|block| block.instructions()).any(reads_written_memory) {
        return;
    }
    for fence in fences {
        fence.set_sync_scope(function.context().sync_scope("block"));
    }
}

/// Whether an atomic or volatile access tells a work-item what another group has done.
fn receives(at: Value) -> bool {
    let is_read = match at.opcode() {
        Some(Opcode::LLVMLoad) => at.is_atomic() || at.is_volatile(),
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => at.is_used(),
        _ => false,
    };
    is_read && at.operand(0).ty().address_space() != LOCAL
}

fn reads_written_memory(at: Value) -> bool {
    if !at.is(Opcode::LLVMLoad) || at.operand(0).ty().address_space() == LOCAL {
        return false;
    }
    let function = at.block().function();
    let parameters = function.parameters();
    let is_quiet = |object: &Value| match parameters.iter().position(|parameter| parameter == object) {
        Some(index) => {
            ["readonly", "byval"].iter().any(|name| function.has_attribute(Place::Parameter(index as u32), name))
        }
        None => object.is(Opcode::LLVMAlloca) || (object.is_variable() && object.is_read_only()),
    };
    !Placement::of(at.operand(0)).objects.iter().all(is_quiet)
}
