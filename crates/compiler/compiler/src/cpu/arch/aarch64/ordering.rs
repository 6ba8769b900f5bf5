//! Makes relaxed atomic updates acquire, in a kernel that has a fence.
//!
//! Programs from GPUs let the last work-group finish a sum: each group writes its part, calls `mem_fence` and counts
//! itself with `atomic_inc`, and the last one reads all parts with no fence of its own. That is a race, which GPUs and
//! x86 forgive. An Arm processor may read the parts before the count. A kernel with no fence publishes nothing in
//! this way, and keeps its cheaper updates.

use ferrocl_llvm::{Module, Opcode, Ordering};

pub fn acquire_in_updates(module: Module) {
    if !module.instructions().any(|at| at.is(Opcode::LLVMFence)) {
        return;
    }
    for at in module.instructions() {
        if at.is(Opcode::LLVMAtomicRMW) && at.ordering() == Ordering::LLVMAtomicOrderingMonotonic {
            at.set_ordering(Ordering::LLVMAtomicOrderingAcquire);
        }
    }
}
