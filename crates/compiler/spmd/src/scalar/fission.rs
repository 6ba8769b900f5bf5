//! Splits a loop that has more sums than there are registers into loops that each have some of them.
//!
//! A GPU has hundreds of registers for a work-item, and so a blocked matrix product keeps 16 or 64 sums. As vectors they
//! would go through the stack in each iteration. Loading a few operands again costs less.
//!
//! ```text
//! before                                          after
//! for (k ...)                                     for (k ...)
//!     16 × sum[i][j] += a[i][k] * b[k][j];            8 × sum[i][j] += a[i][k] * b[k][j];     i = 0, 1
//!                                                 for (k ...)
//!                                                     8 × sum[i][j] += a[i][k] * b[k][j];     i = 2, 3
//! ```
//!
//! It runs on each region at the full tier. The loop must only load and compute, so a copy of it gives the same values.
//! Each result is taken from one copy, and the rest is deleted as dead code.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Block, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::access::Pattern;
use crate::analysis::effect::{Effect, effect};
use crate::analysis::stride::Stride;
use crate::analysis::{Body, Plan};
use crate::applied;
use crate::edit::{copy_with, detach_head, preheader_of};
use crate::target::CpuTarget;

const MOST_LOOPS: usize = 8;

/// A quick test that needs no plan: whether a loop of one block has more phis than fit.
pub fn may_apply(body: &Body, target: &CpuTarget) -> bool {
    (0..body.cfg.loops.len()).filter_map(|loop_id| only_block(body, loop_id)).any(|block| {
        block.phis().iter().map(|phi| phi.ty().bits().div_ceil(32)).sum::<u32>() > target.vector_registers * 3 / 4
    })
}

/// Tells whether it has split any loop. `plan` is for one vector.
pub fn split_sums(body: &Body, plan: &Plan, target: &CpuTarget) -> bool {
    let blocks = (0..body.cfg.loops.len()).filter_map(|loop_id| only_block(body, loop_id));
    let splits: Vec<_> = blocks.filter_map(|block| Some((block, partition(block, body, plan, target)?))).collect();
    for (block, groups) in &splits {
        applied::record(body.function.module(), Optimization::SplitSums);
        for group in &groups[..groups.len() - 1] {
            copy_ahead(*block, group);
        }
    }
    if !splits.is_empty() {
        body.function.optimize("adce");
    }
    !splits.is_empty()
}

fn only_block(body: &Body, loop_id: usize) -> Option<Block> {
    let range = body.cfg.loops[loop_id];
    body.cfg.nodes[range.header].block.filter(|block| range.end == range.header + 1 && block.successors().len() == 2)
}

/// For each new loop, the values that only it computes.
fn partition(block: Block, body: &Body, plan: &Plan, target: &CpuTarget) -> Option<Vec<FxHashSet<Value>>> {
    let is_varying = |value: &Value| plan.shapes.stride(*value) == Stride::Varying;
    let mut sums: Vec<_> = block.phis().into_iter().filter(is_varying).collect();
    let registers = |sum: &Value| (sum.ty().bits() * plan.gang.lanes).div_ceil(target.vector_bits());
    let (needed, widest) = (sums.iter().map(registers).sum::<u32>(), sums.iter().map(registers).max()?);
    let count = needed.div_ceil(target.vector_registers / 2) as usize;
    if needed <= target.vector_registers * 3 / 4 || count > MOST_LOOPS || widest > 2 {
        return None;
    }
    // Sums that the program updates one after the other mostly share an operand.
    sums.sort_by_key(|sum| sum.incoming_from(block).map(|next| body.position(next)));
    let groups: Vec<_> = sums.chunks(sums.len().div_ceil(count)).map(|sums| own_values(block, sums)).collect();

    let is_cheap_to_repeat = |at: Value| match effect(at) {
        Effect::Load => {
            let pattern = plan.accesses.leaders.get(&at).map(|leader| plan.accesses.groups[leader].pattern);
            !at.is_volatile()
                && (plan.shapes.is_uniform(at) || matches!(pattern, Some(Pattern::Uniform | Pattern::Strided(1))))
        }
        Effect::Arithmetic | Effect::Control => !is_varying(&at) || at.is(Opcode::LLVMBr),
        _ => false,
    };
    let may_split = |at: Value| match groups.iter().filter(|group| group.contains(&at)).count() {
        0 => is_cheap_to_repeat(at),
        1 => at.is(Opcode::LLVMPHI) || effect(at) == Effect::Arithmetic,
        _ => false,
    };
    block.instructions().into_iter().all(may_split).then_some(groups)
}

/// Some phis, all in their block that is computed from them, and the arithmetic that only serves those.
fn own_values(block: Block, sums: &[Value]) -> FxHashSet<Value> {
    let (mut pending, mut found) = (sums.to_vec(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if value.block() == block && found.insert(value) {
            pending.extend(value.users());
        }
    }
    for at in block.instructions().into_iter().rev() {
        if effect(at) == Effect::Arithmetic && at.is_used() && at.users().iter().all(|user| found.contains(user)) {
            found.insert(at);
        }
    }
    found
}

/// Puts a copy of a loop ahead of it, from which the code after the loop then takes `results`.
fn copy_ahead(block: Block, results: &FxHashSet<Value>) {
    let preheader = preheader_of(block, block);
    let (before, builder) = (detach_head(preheader.terminator()), block.function().context().builder());
    builder.move_to_end(before);
    let repeated = builder.new_block("sums");
    builder.jump(repeated);
    builder.move_to_end(repeated);

    let incoming = |phi: Value, from| phi.incoming_from(from).expect("the loop has two edges into it");
    let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
    copies.insert(block.as_value(), repeated.as_value());
    let exit = block.successors().into_iter().find(|&to| to != block).expect("the loop ends");
    copies.insert(exit.as_value(), preheader.as_value());
    for at in block.instructions() {
        let copy = if at.is(Opcode::LLVMPHI) {
            builder.phi(at.ty(), &[(incoming(at, preheader), before)])
        } else {
            copy_with(&builder, at, |operand| copies.get(&operand).copied().unwrap_or(operand))
        };
        copies.insert(at, copy);
    }
    for phi in block.phis() {
        let next = incoming(phi, block);
        copies[&phi].add_incoming(copies.get(&next).copied().unwrap_or(next), repeated);
    }
    for phi in exit.phis() {
        if let Some(result) = phi.incoming_from(block).filter(|result| results.contains(result)) {
            phi.replace_operand(result, copies[&result]);
        }
    }
}
