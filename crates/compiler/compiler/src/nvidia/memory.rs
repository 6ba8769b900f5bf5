//! Makes atomics and null pointers mean in PTX what they mean in OpenCL.

use std::collections::HashSet;

use ferrocl_llvm::{Builder, Module, Opcode, Ordering, Place, Value};
use ferrocl_spmd::Placement;

use crate::portable::LOCAL;

/// PTX calls a work-group a block. LLVM drops the order of a read-modify-write, so fences supply it.
pub fn order_atomics(module: Module) {
    let scope = |name: &str| module.context().sync_scope(name);
    let (groups, block) = (["workgroup", "subgroup"].map(scope), scope("block"));
    for atomic in module.instructions().filter(|at| at.is_atomic()) {
        let own = atomic.sync_scope();
        let own = if groups.contains(&own) { block } else { own };
        atomic.set_sync_scope(own);
        let relaxed = Ordering::LLVMAtomicOrderingMonotonic;
        if atomic.is(Opcode::LLVMAtomicRMW) && atomic.ordering() != relaxed {
            let fence = |at, order| Builder::before(at).fence(order, own);
            fence(atomic, Ordering::LLVMAtomicOrderingSequentiallyConsistent);
            fence(atomic.next().expect("a block ends in a terminator"), Ordering::LLVMAtomicOrderingAcquireRelease);
            atomic.set_ordering(relaxed);
        }
    }
}

/// Has the buffers that are only read loaded as any other, so that the assembler moves nothing past those loads.
pub fn keep_loads_in_order(function: Value, read_only: &[u32]) {
    for &index in read_only {
        function.remove_attribute(Place::Parameter(index), "noalias");
    }
}

/// Whether the kernel stores a constant to a buffer that it also updates atomically.
///
/// Programs let their first work-item clear a sum, and count on the others taking longer to add to it. That is a race,
/// which the assembler loses by moving the store, even a volatile one, past whole loops of loads that are free to move.
pub fn clears_counter(function: Value) -> bool {
    let instructions = function.instructions();
    let buffers = |pointer: Value| Placement::of(pointer).objects.into_iter().filter(|object| object.is_argument());
    let updates = instructions.iter().filter(|at| at.is(Opcode::LLVMAtomicRMW) || at.is(Opcode::LLVMAtomicCmpXchg));
    let counters: HashSet<_> = updates.flat_map(|update| buffers(update.operand(0))).collect();
    let clears = instructions.iter().filter(|at| at.is(Opcode::LLVMStore) && at.operand(0).is_constant());
    clears.flat_map(|store| buffers(store.operand(1))).any(|buffer| counters.contains(&buffer))
}

/// Those that only hold the optimizer back have no form in PTX.
pub fn drop_compiler_fences(module: Module) {
    let is_compiler_fence =
        |at: &Value| at.is(Opcode::LLVMFence) && at.sync_scope() == at.context().sync_scope("singlethread");
    module.instructions().filter(is_compiler_fence).for_each(Value::erase);
}

/// A conversion between local and generic addresses adds a base, even to a null pointer.
pub fn keep_null_pointers(module: Module) {
    for at in module.instructions() {
        for (index, operand) in (0..).zip(at.operands()) {
            if operand.constant_opcode() == Some(Opcode::LLVMAddrSpaceCast) && operand.operand(0).is_zero() {
                at.set_operand(index, operand.ty().zero());
            }
        }
        let is_local = |value: Value| value.ty().is_pointer() && value.ty().address_space() == LOCAL;
        if at.is(Opcode::LLVMAddrSpaceCast) && (is_local(at) || is_local(at.operand(0))) && may_be_null(at.operand(0)) {
            let (builder, source) = (Builder::before(at), at.operand(0));
            let cast = builder.cast(Opcode::LLVMAddrSpaceCast, source, at.ty());
            at.replace_and_erase(builder.select(builder.is_not_zero(source), cast, at.ty().zero()));
        }
    }
}

fn may_be_null(pointer: Value) -> bool {
    match pointer.opcode().or(pointer.constant_opcode()) {
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => may_be_null(pointer.operand(0)),
        _ => !pointer.is_variable(),
    }
}
