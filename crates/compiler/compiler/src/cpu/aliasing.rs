//! Which pointers are known to reach memory that no other does.

use ferrocl_abi::code::PrivatizableCounters;
use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::program::ArgumentKind;
use ferrocl_llvm::{AtomicOp, Opcode, Ordering, Value};
use ferrocl_spmd::{applied, object_of, provenance};

use super::item::{Input, Item};
use crate::portable::{LOCAL, PRIVATE};

pub fn unaliased(item: &Item) -> Vec<u32> {
    if !provenance::keeps_offsets_in_objects(item.function) {
        return Vec::new();
    }
    let is_isolated =
        !item.function.instructions().into_iter().any(talks_to_other_groups) && !item.unit.kernel.enqueues;
    let is_disjoint = has_disjoint_buffers(item);
    applied::record_each(item.function.module(), &[(Optimization::DisjointBuffers, is_isolated && is_disjoint)]);
    let stands_apart = |input: Input| match input {
        Input::Local(_) => true,
        Input::Argument(index) => match &item.unit.kernel.arguments[index] {
            argument if matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant) => {
                is_isolated && is_disjoint
            }
            argument => argument.kind == ArgumentKind::Local || item.record(index).is_some(),
        },
        _ => false,
    };
    (0..).zip(&item.inputs).filter(|&(_, &input)| stands_apart(input)).map(|(index, _)| index).collect()
}

/// The buffers of counters that allow privatization. There are none in a kernel that could wait for an answer to its additions, or announce them.
pub fn privatizable(item: &Item) -> Vec<PrivatizableCounters> {
    let is_unobserved = |at: Value| {
        let is_relaxed = at.is(Opcode::LLVMAtomicRMW) && at.ordering() == Ordering::LLVMAtomicOrderingMonotonic;
        is_relaxed && !at.is_used() && !at.is_seen_by_host()
    };
    let is_harmless = |at: Value| is_unobserved(at) || !(talks_to_other_groups(at) || at.is(Opcode::LLVMFence));
    if item.unit.kernel.enqueues
        || !item.function.instructions().into_iter().all(is_harmless)
        || !has_disjoint_buffers(item)
    {
        return Vec::new();
    }
    let counters_in = |argument: usize| {
        let accesses = final_users(item.get(Input::Argument(argument)));
        let ty = accesses.first()?.ty();
        let adds = |at: &Value| {
            use AtomicOp::*;
            is_unobserved(*at)
                && at.ty() == ty
                && matches!(at.atomic_op(), LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpSub)
        };
        let are_counters = accesses.iter().all(adds) && matches!(ty.bits(), 32 | 64);
        are_counters.then(|| PrivatizableCounters { argument: argument as u32, bits: ty.bits() })
    };
    let is_buffer = |&index: &usize| item.unit.kernel.arguments[index].kind == ArgumentKind::Global;
    let found: Vec<_> = (0..item.unit.kernel.arguments.len()).filter(is_buffer).filter_map(counters_in).collect();
    applied::record_each(item.unit.module, &[(Optimization::PrivateCounters, !found.is_empty())]);
    found
}

/// What uses a pointer, or an address made from it.
fn final_users(pointer: Value) -> Vec<Value> {
    let (mut pending, mut found) = (pointer.users(), Vec::new());
    while let Some(user) = pending.pop() {
        match user.opcode() {
            Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => pending.extend(user.users()),
            _ => found.push(user),
        }
    }
    found
}

fn has_disjoint_buffers(item: &Item) -> bool {
    item.unit.has_disjoint_buffers(item.function) && !item.get(Input::Variables).is_used()
}

fn talks_to_other_groups(at: Value) -> bool {
    match at.opcode() {
        Some(opcode @ (Opcode::LLVMLoad | Opcode::LLVMStore | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg)) => {
            let pointer = at.operand((opcode == Opcode::LLVMStore).into());
            (at.is_atomic() || at.is_volatile())
                && ![LOCAL, PRIVATE].contains(&object_of(pointer).unwrap_or(pointer).ty().address_space())
        }
        _ => false,
    }
}
