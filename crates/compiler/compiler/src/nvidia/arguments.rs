//! What may be assumed about the memory behind a kernel's arguments.

use std::collections::HashSet;

use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::program::ArgumentKind;
use ferrocl_llvm::{Block, Builder, Opcode, Place, Value};
use ferrocl_spmd::applied;

use super::entry::Entry;
use super::inline_ptx::{self, Effect};

fn synchronizes(at: Value) -> bool {
    at.is_atomic() || at.callee().is_some_and(|callee| callee.name().starts_with("llvm.nvvm.bar"))
}

/// Marks the arguments that nothing else reaches, and returns the buffers among them that are only read. LLVM reads
/// those with `ld.global.nc`, which the assembler may move past stores and barriers.
pub fn mark_unaliased(entry: &Entry<'_>) -> Vec<u32> {
    let (function, instructions) = (entry.function, entry.function.instructions());
    // Inline PTX may follow any number as an address, and may hold a barrier.
    let has_unknown_accesses = inline_ptx::any_has(function.module(), Effect::Memory);
    let disjoint = entry.unit.has_disjoint_buffers(function) && !has_unknown_accesses;
    let shares_writes = has_unknown_accesses || instructions.iter().any(|&at| synchronizes(at));
    let mut read_only = Vec::new();
    for (index, argument) in (0..).zip(&entry.unit.kernel.arguments) {
        let place = Place::Parameter(index);
        let only_read = function.has_attribute(place, "readonly");
        let apart = disjoint || entry.restricted[index as usize];
        match argument.kind {
            ArgumentKind::Global | ArgumentKind::Constant if apart && (only_read || !shares_writes) => {
                applied::record(function.module(), Optimization::DisjointBuffers);
                if only_read {
                    read_only.push(index);
                }
            }
            ArgumentKind::Constant if only_read => read_only.push(index),
            // An image's record never changes.
            ArgumentKind::Image { .. } => {}
            _ => continue,
        }
        function.add_attribute(place, "noalias", 0);
    }
    read_only
}

/// Programmatic dependent launch: lets the kernel be launched while the one before it ends. Tells whether it may.
///
/// The kernel then waits by itself, which hides the gap between the two. Reads that are free to move might pass that
/// wait, so a kernel gets one or the other.
pub fn allow_dependent_launch(entry: &Entry<'_>, read_only: &[u32]) -> bool {
    let function = entry.function;
    let uses_textures = !function.module().calls(super::primitives::FILTER).is_empty();
    let has_unknown_reads = uses_textures || inline_ptx::any_has(function.module(), Effect::Memory);
    if has_unknown_reads || !read_only.is_empty() && loads_after_writing(function) {
        return false;
    }
    for &index in read_only {
        function.remove_attribute(Place::Parameter(index), "noalias");
    }
    let builder = Builder::before(function.entry().after_phis());
    // Releasing the next kernel from here with `launch_dependents` would halve the rate at which blocks start.
    builder.intrinsic("llvm.nvvm.griddepcontrol.wait", &[], &[]);
    true
}

/// Whether a load from global memory can follow a store or a barrier.
fn loads_after_writing(function: Value) -> bool {
    let writes = |at: &Value| at.is(Opcode::LLVMStore) || synchronizes(*at);
    let loads = |at: Value| at.is(Opcode::LLVMLoad) && at.operand(0).ty().address_space() == crate::portable::GLOBAL;
    let mut pending: Vec<Block> = Vec::new();
    for block in function.blocks() {
        let mut rest = block.instructions().into_iter().skip_while(|at| !writes(at)).peekable();
        if rest.peek().is_some() {
            pending.extend(block.successors());
        }
        if rest.any(loads) {
            return true;
        }
    }
    let mut seen = HashSet::new();
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            pending.extend(block.successors());
        }
    }
    seen.into_iter().flat_map(Block::instructions).any(loads)
}
