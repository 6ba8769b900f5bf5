//! Finds the branches at which the work-items of a group may part.

use std::collections::{BTreeSet, HashSet};

use ferrocl_llvm::{Opcode, Value};
use ferrocl_spmd::{Cfg, put_in_normal_form};

use super::ISA;
use super::memory::ordering::is_invariant;
use crate::gpu::calls;
use crate::portable::{GLOBAL, LOCAL};

pub struct Divergence {
    pub cfg: Cfg,
    /// The nodes whose branch may be divergent and decides who reaches a barrier, in their order.
    pub before_barriers: BTreeSet<usize>,
}

impl Divergence {
    /// Leaves the function in normal form, with one return.
    pub fn of(function: Value) -> Self {
        function.optimize("unreachableblockelim,mergereturn");
        put_in_normal_form(function);
        let cfg = Cfg::new(function);
        let mut pending: Vec<_> = cfg.instructions().filter(|&at| is_divergent_by_itself(at)).collect();
        let (mut divergent, mut before_barriers) = (HashSet::new(), BTreeSet::new());
        while let Some(at) = pending.pop() {
            if !divergent.insert(at) {
                continue;
            }
            pending.extend(at.users());
            if at.is(Opcode::LLVMBr) {
                let branch = cfg.index[&at.block()];
                let (region, join) = divergent_region(&cfg, branch);
                let blocks = region.into_iter().filter_map(|node| cfg.nodes[node].block);
                let inside: Vec<_> = blocks.flat_map(|block| block.instructions()).collect();
                if inside.iter().any(|&at| is_barrier(at)) {
                    before_barriers.insert(branch);
                }
                pending.extend(inside);
                let join = join.and_then(|node| cfg.nodes[cfg.receiver(node)].block);
                pending.extend(join.iter().flat_map(|block| block.phis()));
            }
        }
        Self { cfg, before_barriers }
    }
}

pub fn is_barrier(at: Value) -> bool {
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
