//! Finds the lanes that take part in each non-uniform sub-group function.
//!
//! A warp's threads need not meet again after a branch or a loop, so `activemask` may name only some of those that a
//! program expects. This pass replaces it by a mask that follows the control flow. Warp instructions wait for the lanes
//! of their mask, so they then meet. It runs once all is inlined.
//!
//! ```text
//! m0 = vote(all, true)
//! m1 = vote(m0, i < n)
//! if (i < n) {
//!     while (compare_and_swap fails);
//!     ballot(m1, x)                       was ballot(activemask(), x)
//! }
//! ```
//!
//! Where control flow is too irregular for the rules of [`Source`], the mask is that of the lanes that run together.

use ferrocl_llvm::{Block, Builder, Opcode, Place, Value};
use ferrocl_spmd::{Cfg, put_in_normal_form};

const ACTIVE_MASK: &str = "llvm.nvvm.activemask";

/// Where the mask of a block comes from. Each number is a node of the control-flow graph.
#[derive(Clone, Copy)]
enum Source {
    /// All lanes of the warp.
    Entry,
    /// Those that enter a loop, or go round it again.
    Header {
        preheader: usize,
        latch: usize,
    },
    /// All that pass a dominator get here.
    Same(usize),
    /// All that pass a dominator get here or return.
    Survivors(usize),
    /// Those that branch this way in the only predecessor.
    Edge(usize),
    Hardware,
}

pub fn track_lanes(function: Value) {
    let calls = function.module().calls(ACTIVE_MASK);
    if calls.is_empty() {
        return;
    }
    function.optimize("unreachableblockelim");
    put_in_normal_form(function);
    let cfg = Cfg::new(function);
    let mut calls = function.module().calls(ACTIVE_MASK);
    calls.retain(|call| call.block().function() == function);
    let sources = needed_sources(&cfg, calls.iter().map(|call| cfg.index[&call.block()]).collect());
    let masks = write_masks(&cfg, &sources);
    for call in calls {
        call.replace_and_erase(masks[cfg.index[&call.block()]].expect("each call's block is needed"));
    }
}

/// The sources of some nodes, and of all that those depend on.
fn needed_sources(cfg: &Cfg, mut pending: Vec<usize>) -> Vec<Option<Source>> {
    let mut sources = vec![None; cfg.nodes.len()];
    while let Some(node) = pending.pop() {
        if sources[node].is_some() {
            continue;
        }
        match *sources[node].insert(source(cfg, node)) {
            Source::Entry | Source::Hardware => {}
            Source::Header { preheader, latch } => pending.extend([preheader, latch]),
            Source::Same(from) | Source::Survivors(from) | Source::Edge(from) => pending.push(from),
        }
    }
    sources
}

fn block_of(cfg: &Cfg, node: usize) -> Block {
    cfg.nodes[node].block.expect("only blocks have masks")
}

fn source(cfg: &Cfg, node: usize) -> Source {
    if node == 0 {
        return Source::Entry;
    }
    let dominator = cfg.nodes[node].dominator;
    let predecessors: Vec<_> = block_of(cfg, node).predecessors().iter().map(|from| cfg.index[from]).collect();
    if let Some(&latch) = predecessors.iter().find(|&&from| from >= node) {
        return Source::Header { preheader: dominator, latch };
    }
    if predecessors == [dominator] {
        return Source::Edge(dominator);
    }
    match (from_dominator(cfg, dominator, node), &predecessors[..]) {
        (Some(source), _) => source,
        (None, &[only]) => Source::Edge(only),
        (None, _) => Source::Hardware,
    }
}

/// Follows each path from the dominator. One that misses `node` must return without anything to wait for on its way.
fn from_dominator(cfg: &Cfg, dominator: usize, node: usize) -> Option<Source> {
    let mut leads_there = vec![false; cfg.nodes.len()];
    leads_there[node] = true;
    let mut pending = vec![node];
    while let Some(at) = pending.pop() {
        for from in block_of(cfg, at).predecessors().iter().map(|from| cfg.index[from]) {
            if from != dominator && !std::mem::replace(&mut leads_there[from], true) {
                pending.push(from);
            }
        }
    }

    let mut seen = vec![false; cfg.nodes.len()];
    let mut pending = block_of(cfg, dominator).successors();
    let mut source = Source::Same(dominator);
    while let Some(block) = pending.pop() {
        let at = cfg.index[&block];
        if at == node || std::mem::replace(&mut seen[at], true) {
            continue;
        }
        if !leads_there[at] {
            if cfg.nodes[at].loop_id.is_some() || block.instructions().into_iter().any(meets_other_lanes) {
                return None;
            }
            source = Source::Survivors(dominator);
        }
        pending.extend(block.successors());
    }
    Some(source)
}

fn meets_other_lanes(instruction: Value) -> bool {
    // Inline PTX has no callee, and carries the attribute itself.
    instruction.is(Opcode::LLVMCall)
        && instruction.callee().unwrap_or(instruction).has_attribute(Place::Function, "convergent")
}

fn write_masks(cfg: &Cfg, sources: &[Option<Source>]) -> Vec<Option<Value>> {
    let mut masks: Vec<Option<Value>> = vec![None; sources.len()];
    let needed = || sources.iter().enumerate().filter_map(|(node, source)| Some((node, (*source)?)));
    for (node, source) in needed() {
        let block = block_of(cfg, node);
        let builder = Builder::before(block.after_phis());
        let (word, yes) = (builder.context().int(32), builder.context().bool(true));
        let mask_of = |from: usize| masks[from].expect("a dominator comes first");
        masks[node] = Some(match source {
            Source::Entry => vote(&builder, word.constant(-1), yes),
            Source::Header { preheader, .. } => builder.phi(word, &[(mask_of(preheader), block_of(cfg, preheader))]),
            Source::Same(from) => mask_of(from),
            Source::Survivors(from) => vote(&builder, mask_of(from), yes),
            Source::Edge(from) => along_edge(mask_of(from), block_of(cfg, from), block),
            Source::Hardware => builder.intrinsic(ACTIVE_MASK, &[], &[]),
        });
    }
    for (node, source) in needed() {
        if let Source::Header { latch, .. } = source
            && let (Some(phi), Some(mask)) = (masks[node], masks[latch])
        {
            let from = block_of(cfg, latch);
            phi.add_incoming(along_edge(mask, from, block_of(cfg, node)), from);
        }
    }
    masks
}

/// The lanes of `mask` that go from one block to another.
fn along_edge(mask: Value, from: Block, to: Block) -> Value {
    let Some(condition) = from.terminator().condition() else { return mask };
    let builder = Builder::before(from.terminator());
    vote(&builder, mask, if from.successors()[0] == to { condition } else { builder.not(condition) })
}

fn vote(builder: &Builder, lanes: Value, condition: Value) -> Value {
    builder.intrinsic("llvm.nvvm.vote.ballot.sync", &[], &[lanes, condition])
}
