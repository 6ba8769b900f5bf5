//! Whether a loop's trip count depends on some values: through data, through branches, or through memory.
//!
//! [`progress`](super::progress) asks this about the values that a loop reads from other work-items.

use ferrocl_llvm::{Opcode, Value};
use rustc_hash::FxHashSet;

use super::Body;
use super::effect::{Effect, effect, inputs, pointer_of};

const GENERIC_SPACE: u32 = 4;

/// May err towards true. Without `through_memory`, what the loop stores and loads again does not count.
pub fn exits_depend_on(body: &Body, loop_id: usize, sources: &[Value], through_memory: bool) -> bool {
    let (cfg, range) = (&body.cfg, body.cfg.loops[loop_id]);
    let mut dependent: FxHashSet<_> = sources.iter().copied().collect();
    // The address spaces that hold dependent values.
    let mut spaces = FxHashSet::default();
    // The nodes that run, or are reached, as a dependent branch decides.
    let (mut is_decided, mut is_joined) = (vec![false; range.end + 1], vec![false; range.end + 1]);
    let mut branches = FxHashSet::default();
    loop {
        let known = (dependent.len(), spaces.len(), branches.len());
        for node in range.header..range.end {
            for at in cfg.nodes[node].block.iter().flat_map(|block| block.instructions()) {
                let loads = match effect(at) {
                    Effect::Load => may_hold(&spaces, pointer_of(at).ty().address_space()),
                    effect => effect == Effect::Other && at.is(Opcode::LLVMCall) && !spaces.is_empty(),
                };
                let is_chosen = at.is(Opcode::LLVMPHI) && is_joined[node];
                if loads || is_chosen || inputs(at).any(|input| dependent.contains(&input)) {
                    dependent.insert(at);
                }
                if through_memory && (is_decided[node] || dependent.contains(&at)) {
                    spaces.extend(written_space(at));
                }
            }
            if cfg.condition(node).is_some_and(|condition| dependent.contains(&condition)) && branches.insert(node) {
                let Some((first, join)) = influence(body, loop_id, node) else { return true };
                is_decided[first..join].fill(true);
                is_joined[node + 1..=join].fill(true);
            }
        }
        if known == (dependent.len(), spaces.len(), branches.len()) {
            return false;
        }
    }
}

fn may_hold(spaces: &FxHashSet<u32>, space: u32) -> bool {
    spaces.contains(&space) || spaces.contains(&GENERIC_SPACE) || (space == GENERIC_SPACE && !spaces.is_empty())
}

/// An atomic operation's result is a source of its own, so only plain writes matter.
fn written_space(at: Value) -> Option<u32> {
    match effect(at) {
        Effect::Store => Some(pointer_of(at).ty().address_space()),
        Effect::Other if at.is(Opcode::LLVMCall) && at.arguments().iter().any(|it| it.ty().is_pointer()) => {
            Some(GENERIC_SPACE)
        }
        _ => None,
    }
}

/// The first node whose running a branch decides, and the node at which all its paths have met again. There is none if
/// a path leaves the loop first.
fn influence(body: &Body, loop_id: usize, branch: usize) -> Option<(usize, usize)> {
    let cfg = &body.cfg;
    let (mut first, mut join) = (branch + 1, branch + 1);
    let mut node = branch;
    while node < join {
        if cfg.nodes[node].block.is_none() {
            // The branch decides whether an inner loop iterates, and so where that is left.
            let header = cfg.nodes[node].dominator;
            first = first.min(header);
            let exits = cfg.nodes[header..node].iter().flat_map(|inner| &inner.successors);
            join = exits.copied().fold(join.max(node + 1), usize::max);
        }
        join = cfg.nodes[node].successors.iter().copied().fold(join, usize::max);
        if join > cfg.loops[loop_id].end {
            return None;
        }
        node += 1;
    }
    Some((first, join))
}
