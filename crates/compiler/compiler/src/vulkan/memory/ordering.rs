//! Finds the accesses to global memory that need no ordering, and the barriers that have none to order.

use std::collections::HashSet;

use ferrocl_abi::program::ArgumentKind;
use ferrocl_llvm::{Block, Opcode, Place, Value};
use ferrocl_spmd::{object_of, reachable};

use super::access::Access;
use super::pools;
use crate::gpu::calls;
use crate::gpu::entry::Entry;
use crate::portable::LOCAL;
use crate::vulkan::ISA;

const INVARIANT: &str = "invariant.load";
const LOCAL_ONLY: &str = "ferrocl.local";

pub fn mark_invariant(load: Value) -> Value {
    load.set_metadata(INVARIANT, Some(load.context().metadata_node(&[])));
    load
}

pub fn is_invariant(at: Value) -> bool {
    at.metadata(INVARIANT).is_some()
}

/// Marks the loads of what no work-item writes: the buffers of `unwritten`, constants, and the launch's own records.
pub fn mark_invariant_loads(entry: &Entry<'_>, unwritten: &[u32]) {
    let function = entry.function;
    let is_fixed = |&index: &u32| {
        let kind = entry.unit.kernel.arguments.get(index as usize).map(|argument| argument.kind);
        unwritten.contains(&index)
            || function.has_attribute(Place::Parameter(index), "byval")
            || matches!(kind, Some(ArgumentKind::Image { .. }))
    };
    let indices = 0..function.parameters().len() as u32;
    let fixed: HashSet<_> = indices.filter(is_fixed).map(|index| function.parameter(index)).collect();
    let is_constant = |object: Value| object.is_variable() && object.ty().address_space() != LOCAL;
    for load in function.instructions().into_iter().filter(|at| at.is(Opcode::LLVMLoad)) {
        let is_plain = !load.is_volatile() && !load.is_atomic();
        if is_plain && object_of(load.operand(0)).is_some_and(|object| fixed.contains(&object) || is_constant(object)) {
            mark_invariant(load);
        }
    }
}

/// Whether a barrier or sub-group barrier must order global memory too.
pub fn orders_global_memory(barrier: Value) -> bool {
    barrier.metadata(LOCAL_ONLY).is_none()
}

/// A barrier that orders global memory waits for the loads and stores in flight. It need not if all that may be written
/// is accessed on one side of it, whatever its flags say.
pub fn narrow_barriers(function: Value) {
    let barriers: Vec<_> = function.instructions().into_iter().filter(|&at| calls(at, ISA.any_barrier)).collect();
    if barriers.is_empty() {
        return;
    }
    let needs_order = |&at: &Value| {
        Access::of(at).is_some_and(|access| !access.is_invariant && pools::element_of(access.pointer).is_none())
    };
    let accessing: Vec<_> = function.instructions().into_iter().filter(needs_order).map(Value::block).collect();
    let after_one = reachable(accessing.iter().copied(), Block::successors);
    let before_one = reachable(accessing, Block::predecessors);
    for barrier in barriers {
        let has_one = |step: fn(Value) -> Option<Value>| {
            std::iter::successors(Some(barrier), |&at| step(at)).any(|at| needs_order(&at))
        };
        let follows_one = after_one.contains(&barrier.block()) || has_one(Value::previous);
        if !(follows_one && (before_one.contains(&barrier.block()) || has_one(Value::next))) {
            barrier.set_metadata(LOCAL_ONLY, Some(function.context().metadata_node(&[])));
        }
    }
}
