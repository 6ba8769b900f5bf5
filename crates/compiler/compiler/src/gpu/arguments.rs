//! What may be assumed about the memory behind a kernel's arguments.

use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::program::ArgumentKind;
use ferrocl_llvm::{Place, Value};
use ferrocl_spmd::applied;

use super::entry::Entry;
use super::{Isa, calls};

pub fn synchronizes(at: Value, isa: &Isa) -> bool {
    at.is_atomic() || calls(at, isa.any_barrier)
}

/// Marks the arguments that nothing else reaches, and returns the buffers among them that are only read. Their loads
/// may move past stores and barriers, and use a cache that is not coherent.
pub fn mark_unaliased(entry: &Entry<'_>) -> Vec<u32> {
    let (function, instructions) = (entry.function, entry.function.instructions());
    let has_unknown_accesses = (entry.isa.hides_accesses)(function.module());
    let disjoint = entry.unit.has_disjoint_buffers(function) && !has_unknown_accesses;
    let shares_writes = has_unknown_accesses || instructions.iter().any(|&at| synchronizes(at, entry.isa));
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
