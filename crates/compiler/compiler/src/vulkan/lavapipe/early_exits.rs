//! Keeps a work-item that has returned at the barriers of its group, until the whole group has.
//!
//! Many kernels return before a barrier, as in `if (i >= n) return;`. OpenCL leaves that undefined, and GPUs forgive it.
//! But lavapipe stops the whole work-group as soon as one subgroup has ended.
//!
//! ```text
//! finished = 0; barrier();
//! ...the kernel...
//! atomic_inc(&finished);
//! while (finished != size of the group) barrier();
//! ```
//!
//! The counter takes local memory, so a kernel whose barriers are proved to be uniform gets none.

use std::collections::{BTreeSet, HashSet};

use ferrocl_llvm::{AtomicOp, Builder, Opcode, Value};
use ferrocl_spmd::{Cfg, put_in_normal_form};

use super::{add_local_word, at_exit};
use crate::gpu::calls;
use crate::portable::{GLOBAL, LOCAL};
use crate::vulkan::ISA;
use crate::vulkan::memory::atomics::RELAXED;
use crate::vulkan::memory::ordering::is_invariant;
use crate::vulkan::primitives::call_pure;

pub fn await_group(function: Value) {
    let first = function.instructions().into_iter().find(|&at| is_barrier(at));
    let Some(barrier) = first.and_then(Value::callee) else { return };
    function.optimize("unreachableblockelim,mergereturn");
    put_in_normal_form(function);
    if !has_divergent_barrier(&Cfg::new(function)) {
        return;
    }
    let context = function.context();
    let (finished, scope) = (add_local_word(function.module(), "finished"), context.sync_scope("workgroup"));
    let update = |builder: &Builder, op, by| builder.atomic_update(op, finished, context.i32(by), RELAXED, scope);

    let builder = Builder::before(function.entry().after_phis());
    update(&builder, AtomicOp::LLVMAtomicRMWBinOpXchg, 0);
    builder.call(barrier, &[]);
    at_exit(function, |builder| {
        let side = |axis| call_pure(builder, &format!("__launch_threads_{axis}"), context.int(32), &[]);
        let items = builder.mul(builder.mul(side("x"), side("y")), side("z"));
        update(builder, AtomicOp::LLVMAtomicRMWBinOpAdd, 1);
        let [test, wait, end] = ["test", "wait", ""].map(|name| builder.new_block(name));
        builder.jump(test);
        builder.move_to_end(test);
        builder.branch(builder.equal(update(builder, AtomicOp::LLVMAtomicRMWBinOpOr, 0), items), end, wait);
        builder.move_to_end(wait);
        builder.call(barrier, &[]);
        builder.jump(test);
        builder.move_to_end(end);
    });
}

fn is_barrier(at: Value) -> bool {
    calls(at, ISA.group_barrier)
}

/// Whether an instruction may differ between the work-items of a group even if its operands do not. A plain load of
/// shared memory could only do so in a race.
fn is_divergent_by_itself(at: Value) -> bool {
    if at.is(Opcode::LLVMLoad) && !at.is_atomic() && !at.is_volatile() {
        return !is_invariant(at) && !matches!(at.operand(0).ty().address_space(), GLOBAL | LOCAL);
    }
    at.is_atomic() || at.is(Opcode::LLVMLoad) || calls(at, ISA.thread_id) || calls(at, "__spirv_subgroup_")
}

/// The function must have one return.
fn has_divergent_barrier(cfg: &Cfg) -> bool {
    let mut pending: Vec<_> = cfg.instructions().filter(|&at| is_divergent_by_itself(at)).collect();
    let mut divergent = HashSet::new();
    while let Some(at) = pending.pop() {
        if !divergent.insert(at) {
            continue;
        }
        pending.extend(at.users());
        if at.is(Opcode::LLVMBr) {
            let (region, join) = divergent_region(cfg, cfg.index[&at.block()]);
            let inside = region.into_iter().filter_map(|node| cfg.nodes[node].block).flat_map(|it| it.instructions());
            let inside: Vec<_> = inside.collect();
            if inside.iter().any(|&at| is_barrier(at)) {
                return true;
            }
            pending.extend(inside);
            pending.extend(join.and_then(|node| cfg.nodes[cfg.receiver(node)].block).iter().flat_map(|it| it.phis()));
        }
    }
    false
}

/// The nodes that only some work-items may run if they part at a branch, and the node where they meet again.
fn divergent_region(cfg: &Cfg, branch: usize) -> (BTreeSet<usize>, Option<usize>) {
    let mut pending: BTreeSet<_> = cfg.nodes[branch].successors.iter().copied().collect();
    let mut region = BTreeSet::new();
    while pending.len() > 1 {
        let last = pending.pop_first().expect("two are pending");
        // If that is the end of a loop, some go round again while others have left.
        for node in cfg.receiver(last)..=last {
            region.insert(node);
            pending.extend(cfg.nodes[node].successors.iter().filter(|&&next| next > last));
        }
    }
    (region, pending.first().copied())
}
