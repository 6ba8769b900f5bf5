//! Keeps work-groups apart that may wait for each other.
//!
//! On most GPUs the lanes of a subgroup run in lockstep, so one that spins on a lock never lets its holder go on.
//! Programs avoid that with groups of one work-item, which free tiling would join into subgroups again.

use ferrocl_llvm::{Module, Opcode};
use ferrocl_spmd::{has_cycle, is_poll};

use crate::middle::builtins::is_provided;

/// All versions must give the same answer, so this looks at the code before it is inlined or specialized. The loops
/// of the built-in functions wait for nobody.
pub fn may_wait(module: Module) -> bool {
    module.instructions().any(|at| is_poll(at) || at.is(Opcode::LLVMFence))
        && module.defined_functions().any(|function| !is_provided(function) && has_cycle(function))
}
