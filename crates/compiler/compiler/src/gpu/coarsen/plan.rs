//! Finds what differs between the copies of a coarsened kernel.

use std::collections::{HashMap, HashSet};

use ferrocl_llvm::{Block, Opcode, Place, Value};

use super::Entry;
use crate::gpu::calls;

const MOST_BLOCKS: usize = 128;
/// Of all copies and detours together.
const MOST_INSTRUCTIONS: usize = 8000;
const TOO_LARGE: &str = "it is too large";

/// A branch that the copies may take differently.
pub struct Fork {
    pub block: Block,
    /// The first block on every path from the fork.
    pub join: Block,
    /// The blocks between the two.
    pub region: Vec<Block>,
    /// True of a test of bounds, and not of one of data.
    pub mostly_agrees: bool,
}

pub struct Plan {
    pub originals: HashMap<Block, Vec<Value>>,
    /// The instructions that each copy needs for itself.
    pub varying: Vec<Value>,
    pub forks: Vec<Fork>,
}

/// Work-items that cannot communicate, except through barriers, may run in any order.
pub fn check(entry: &Entry<'_>) -> Result<(), &'static str> {
    let (function, isa) = (entry.function, entry.isa);
    let uses_warp = |at: Value| {
        let is_collective =
            |callee: Value| callee.is_declaration() && callee.has_attribute(Place::Function, "convergent");
        at.callee().is_some_and(is_collective) && !calls(at, isa.group_barrier)
    };
    let is_volatile = |at: Value| (at.is(Opcode::LLVMLoad) || at.is(Opcode::LLVMStore)) && at.is_volatile();
    let communicates = |at: Value| at.is_atomic() || is_volatile(at) || uses_warp(at);
    if function.instructions().into_iter().any(communicates) {
        return Err("it uses atomics, volatile memory or sub-groups");
    }
    if (isa.observes_threads)(function.module()) {
        return Err("its inline PTX does more than arithmetic");
    }
    if function.blocks().len() > MOST_BLOCKS { Err(TOO_LARGE) } else { Ok(()) }
}

impl Plan {
    pub fn new(entry: &Entry<'_>, seed: Value) -> Result<Self, &'static str> {
        let all = entry.function.instructions();
        let originals = entry.function.blocks().into_iter().map(|block| (block, block.instructions())).collect();
        let mut plan = Self { originals, varying: Vec::new(), forks: Vec::new() };
        let mut pending: Vec<_> = all.iter().filter(|at| at.is(Opcode::LLVMAlloca)).copied().chain([seed]).collect();
        let (mut seen, mut size) = (HashSet::new(), 0);
        while let Some(at) = pending.pop() {
            if !seen.insert(at) {
                continue;
            }
            if at.is(Opcode::LLVMBr) {
                let fork = Fork::at(at.block(), entry)?;
                size += plan.size_of(&fork) * if fork.mostly_agrees { 1 } else { entry.coarsening_factor as usize };
                pending.extend(fork.join.phis());
                plan.forks.push(fork);
            } else {
                size += entry.coarsening_factor as usize;
                plan.varying.push(at);
                pending.extend(at.users());
            }
            if all.len() + size > MOST_INSTRUCTIONS {
                return Err(TOO_LARGE);
            }
        }
        Ok(plan)
    }

    pub fn size_of(&self, fork: &Fork) -> usize {
        fork.region.iter().map(|block| self.originals[block].len()).sum()
    }
}

impl Fork {
    fn at(block: Block, entry: &Entry<'_>) -> Result<Self, &'static str> {
        let returns = |block: &Block| block.successors().is_empty();
        let is_unavoidable = |&join: &Block| !reached(block, Some(join)).iter().any(returns);
        let join = reached(block, None).into_iter().find(is_unavoidable).ok_or("its paths do not meet")?;
        let region = reached(block, Some(join));
        if region.contains(&block) {
            return Err("its work-items leave a loop at different times");
        }
        let condition = block.terminator().operand(0);
        let is_data = |at: Value| at.is(Opcode::LLVMLoad) && !points_into(at.operand(0), entry.grid());
        let is_per_thread = |at| is_data(at) || at.is(Opcode::LLVMPHI) || calls(at, entry.isa.thread_id);
        let is_barrier = |at| calls(at, entry.isa.group_barrier);
        // All threads of a block must meet at the same barrier.
        if region.iter().flat_map(|block| block.instructions()).any(is_barrier) && depends_on(condition, is_per_thread)
        {
            return Err("some of its work-items may skip a barrier");
        }
        Ok(Self { block, join, region, mostly_agrees: !depends_on(condition, is_data) })
    }
}

/// The blocks that follow `start` before `stop`, nearest first.
fn reached(start: Block, stop: Option<Block>) -> Vec<Block> {
    let mut seen: HashSet<_> = stop.into_iter().collect();
    let (mut found, mut next) = (vec![start], 0);
    while let Some(block) = found.get(next) {
        found.extend(block.successors().into_iter().filter(|&block| seen.insert(block)));
        next += 1;
    }
    found.split_off(1)
}

fn points_into(address: Value, base: Value) -> bool {
    address == base || address.is(Opcode::LLVMGetElementPtr) && points_into(address.operand(0), base)
}

fn depends_on(value: Value, is_source: impl Fn(Value) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::new());
    while let Some(at) = pending.pop() {
        if at.is_instruction() && seen.insert(at) {
            if is_source(at) {
                return true;
            }
            pending.extend(at.operands());
        }
    }
    false
}
