//! Lets work-items that return before a barrier finish before the others pass it.
//!
//! OpenCL leaves such a return undefined, but on the other devices the barrier waits for it. Here the two sides of the
//! branch may run in any order. So the *tail*, which is all that the leaving side still runs, is copied to the branch.
//!
//! ```text
//! if (i < n) { barrier(); ... }        done = 0;
//! else tile[i] = 0;                    if (i >= n) { tile[i] = 0; done = 1; }
//!                                      if (done) return;
//!                                      barrier(); ...
//! ```
//!
//! A tail stays where it is if the others cannot tell, or if it has a sub-group function, whose lanes must meet.

use std::collections::HashMap;

use ferrocl_llvm::{Block, Builder, Opcode, Value};
use ferrocl_spmd::{Cfg, copy_with, detach_head, object_of, reachable};

use super::ISA;
use super::divergence::{Divergence, is_barrier};
use super::memory::access::Access;
use crate::gpu::approximate::hidden;
use crate::gpu::calls;
use crate::gpu::entry::Entry;
use crate::portable::{GLOBAL, LOCAL};

/// In instructions. Many branches may share one long tail.
const MOST_COPIED: usize = 20_000;

/// A branch of which only one side may still reach a barrier.
struct Exit {
    branch: Value,
    /// The index of the other side among the successors.
    side: usize,
    /// In topological order.
    tail: Vec<Block>,
}

pub fn finish_first(entry: &Entry<'_>) {
    let function = entry.function;
    if !function.instructions().into_iter().any(is_barrier) {
        return;
    }
    let Divergence { cfg, before_barriers } = Divergence::of(function);
    let barriers: Vec<_> = cfg.instructions().filter(|&at| is_barrier(at)).map(Value::block).collect();
    let mut before_a_barrier = reachable(barriers.iter().copied(), Block::predecessors);
    before_a_barrier.extend(barriers);
    let mut copied = 0;
    let exits: Vec<_> = (before_barriers.into_iter())
        .filter_map(|node| Exit::at(&cfg, cfg.nodes[node].block?, |block| before_a_barrier.contains(block)))
        .take_while(|exit| {
            copied += instructions(&exit.tail).count();
            copied <= MOST_COPIED
        })
        .collect();
    for exit in &exits {
        exit.copy_tail(entry);
    }
    function.optimize("unreachableblockelim");
}

fn instructions(blocks: &[Block]) -> impl Iterator<Item = Value> {
    blocks.iter().flat_map(|block| block.instructions())
}

/// Whether the blocks write an address space, or none if they do not touch it.
fn write(blocks: &[Block], space: u32) -> Option<bool> {
    let may_reach = |access: &Access| match access.pointer.ty().address_space() {
        own @ (GLOBAL | LOCAL) => own == space,
        _ => !object_of(access.pointer).is_some_and(|object| object.is(Opcode::LLVMAlloca)),
    };
    let accesses = instructions(blocks).filter_map(Access::of).filter(|access| !access.is_invariant);
    accesses.filter(may_reach).map(|access| access.writes()).max()
}

impl Exit {
    fn at(cfg: &Cfg, block: Block, is_before_a_barrier: impl Fn(&Block) -> bool) -> Option<Self> {
        let sides = block.successors();
        let side = sides.iter().position(|side| !is_before_a_barrier(side))?;
        if !is_before_a_barrier(&sides[1 - side]) {
            return None;
        }
        let from = |first: Block| {
            let mut blocks = reachable([first], Block::successors);
            blocks.insert(first);
            blocks
        };
        let (leaving, staying) = (from(sides[side]), from(sides[1 - side]));
        let others: Vec<_> = staying.difference(&leaving).copied().collect();
        let mut tail = Vec::from_iter(leaving);
        tail.sort_by_key(|block| cfg.index[block]);

        let conflicts = |space| write(&tail, space).zip(write(&others, space)).is_some_and(|(own, other)| own || other);
        let must_meet = instructions(&tail).any(|at| calls(at, "__spirv_subgroup_") || calls(at, ISA.any_barrier));
        let is_copied = !must_meet && (conflicts(GLOBAL) || conflicts(LOCAL));
        is_copied.then(|| Self { branch: block.terminator(), side, tail })
    }

    fn copy_tail(&self, entry: &Entry<'_>) {
        let (context, join) = (self.branch.context(), self.branch.block());
        let head = detach_head(self.branch);
        let staying = join.successors()[1 - self.side];
        let builder = context.builder();
        builder.move_to_end(head);
        let (first, returns) = copy_blocks(&builder, &self.tail, (join, head));
        builder.move_to_end(head);
        let [then, otherwise] = if self.side == 0 { [first, join] } else { [join, first] };
        builder.branch(self.branch.condition().expect("it has two sides"), then, otherwise);
        for phi in self.tail[0].phis() {
            let rest: Vec<_> = phi.incoming().into_iter().filter(|&(_, from)| from != join).collect();
            phi.replace_and_erase(Builder::before(phi).phi(phi.ty(), &rest));
        }

        self.branch.erase();
        builder.move_to_end(join);
        let ways_in = returns.iter().map(|&from| (context.i32(1), from)).chain([(context.i32(0), head)]);
        // A driver that knew the flag would part the two sides again.
        let done = hidden(entry, &builder, builder.phi(context.int(32), &ways_in.collect::<Vec<_>>()));
        let exit = builder.new_block("done");
        builder.branch(builder.equal(done, context.i32(0)), staying, exit);
        builder.move_to_end(exit);
        builder.ret(None);
    }
}

/// Copies blocks that `join` leads to, so that `head` leads to the copy and its ends lead to `join`. Gives the first
/// block and those ends.
fn copy_blocks(builder: &Builder, blocks: &[Block], (join, head): (Block, Block)) -> (Block, Vec<Block>) {
    let mut copies: HashMap<_, _> = blocks.iter().map(|it| (it.as_value(), builder.new_block("").as_value())).collect();
    copies.insert(join.as_value(), head.as_value());
    let mut ends = Vec::new();
    for block in blocks {
        builder.move_to_end(copies[&block.as_value()].as_block());
        for at in block.instructions() {
            let copy = match at.opcode() {
                Some(Opcode::LLVMPHI) => builder.phi(at.ty(), &[]),
                Some(Opcode::LLVMRet | Opcode::LLVMUnreachable) => {
                    ends.push(builder.block());
                    builder.jump(join)
                }
                _ => copy_with(builder, at, |operand| copies.get(&operand).copied().unwrap_or(operand)),
            };
            copies.insert(at, copy);
        }
    }
    for phi in blocks.iter().flat_map(|block| block.phis()) {
        for (value, from) in phi.incoming() {
            if let Some(from) = copies.get(&from.as_value()) {
                copies[&phi].add_incoming(copies.get(&value).copied().unwrap_or(value), from.as_block());
            }
        }
    }
    (copies[&blocks[0].as_value()].as_block(), ends)
}
