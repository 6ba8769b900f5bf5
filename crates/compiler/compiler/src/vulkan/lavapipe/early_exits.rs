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

use ferrocl_llvm::{AtomicOp, Builder, Value};

use super::{add_local_word, at_exit};
use crate::vulkan::divergence::{Divergence, is_barrier};
use crate::vulkan::memory::atomics::RELAXED;
use crate::vulkan::primitives::call_pure;

pub fn await_group(function: Value) {
    let first = function.instructions().into_iter().find(|&at| is_barrier(at));
    let Some(barrier) = first.and_then(Value::callee) else { return };
    if Divergence::of(function).before_barriers.is_empty() {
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
