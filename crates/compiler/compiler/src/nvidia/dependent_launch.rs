//! Programmatic dependent launch: lets the kernel be launched while the one before it ends.
//!
//! The kernel then waits by itself, which hides the gap between the two. Reads that are free to move might pass that
//! wait, so a kernel gets one or the other. Where it has use for both, the autotuner chooses.

use ferrocl_abi::code::GpuNeeds;
use ferrocl_llvm::{Block, Builder, Opcode, Value};
use ferrocl_spmd::reachable;

use super::ISA;
use super::inline_ptx::{self, Effect};
use super::memory::keep_loads_in_order;
use crate::gpu::arguments::synchronizes;
use crate::gpu::entry::Entry;

pub fn allow(entry: &Entry<'_>, read_only: &[u32], needs: &mut GpuNeeds) {
    let function = entry.function;
    let uses_textures = !function.module().calls(super::primitives::FILTER).is_empty();
    if uses_textures || inline_ptx::any_has(function.module(), Effect::Memory) {
        return;
    }
    if !read_only.is_empty() && !entry.unit.version.prefers_early_launch && loads_after_writing(function) {
        needs.could_launch_early = true;
        return;
    }
    keep_loads_in_order(function, read_only);
    let builder = Builder::before(function.entry().after_phis());
    // Releasing the next kernel from here with `launch_dependents` would halve the rate at which blocks start.
    builder.intrinsic("llvm.nvvm.griddepcontrol.wait", &[], &[]);
    needs.dependent_launch = true;
}

/// Whether a load from global memory can follow a store or a barrier.
fn loads_after_writing(function: Value) -> bool {
    let writes = |at: &Value| at.is(Opcode::LLVMStore) || synchronizes(*at, &ISA);
    let loads = |at: Value| at.is(Opcode::LLVMLoad) && at.operand(0).ty().address_space() == crate::portable::GLOBAL;
    let loads_after_own_write = |block: Block| block.instructions().into_iter().skip_while(|at| !writes(at)).any(loads);
    let writing = function.blocks().into_iter().filter(|block| block.instructions().iter().any(writes));
    function.blocks().into_iter().any(loads_after_own_write)
        || reachable(writing, Block::successors).into_iter().flat_map(Block::instructions).any(loads)
}
