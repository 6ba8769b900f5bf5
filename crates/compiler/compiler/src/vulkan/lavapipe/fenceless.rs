//! Orders memory without fences, for older versions of lavapipe. They take a fence for a barrier of the work-group, and
//! end the group as soon as one of its subgroups has ended.
//!
//! There every read-modify-write is a full fence of the CPU, and a subgroup runs in lockstep. So it is enough that what
//! orders memory is such an operation, and that the driver's optimizer leaves the other accesses where they are.

use ferrocl_llvm::{AtomicOp, Builder, Opcode, Value};

use super::add_local_word;
use crate::gpu::calls;
use crate::vulkan::memory::access::{self, Access, Kind};
use crate::vulkan::memory::atomics::RELAXED;

pub fn replace_fences(function: Value) {
    let (module, context) = (function.module(), function.context());
    let is_sub_group_barrier = |at| calls(at, "__spirv_barrier_of_subgroup");
    let orders = |at: Value| is_sub_group_barrier(at) || at.is_atomic() && at.ordering() != RELAXED;
    if !function.instructions().into_iter().any(orders) {
        return;
    }
    let word = add_local_word(module, "fence");
    for at in function.instructions() {
        let builder = Builder::before(at);
        match Access::of(at) {
            Some(access) if orders(at) => {
                let kind = match access.kind {
                    Kind::Load(ty) => Kind::Update(AtomicOp::LLVMAtomicRMWBinOpOr, ty.zero()),
                    Kind::Store(value) => Kind::Update(AtomicOp::LLVMAtomicRMWBinOpXchg, value),
                    update => update,
                };
                access::replace(
                    at,
                    Access { kind, atomic: Some((RELAXED, at.sync_scope())), ..access }.write(&builder),
                );
            }
            Some(access) if !access.is_invariant && access.atomic.is_none() => at.set_volatile(true),
            None if at.is(Opcode::LLVMFence) => {
                builder.atomic_update(AtomicOp::LLVMAtomicRMWBinOpXchg, word, context.i32(0), RELAXED, at.sync_scope());
                at.erase();
            }
            None if is_sub_group_barrier(at) => {
                // It still tells the device that the kernel counts on its subgroups.
                let invocation = module.declare("__spirv_subgroup_invocation", context.int(32).function(&[]));
                let (lane, scope) = (builder.call(invocation, &[]), context.sync_scope("workgroup"));
                builder.atomic_update(AtomicOp::LLVMAtomicRMWBinOpXchg, word, lane, RELAXED, scope);
                at.erase();
            }
            _ => {}
        }
    }
}
