//! Unroll-and-jam of a work-item's own loops.
//!
//! A sum of floats may not be reordered, so its loop waits for each addition. But the sums of neighbouring iterations of
//! an outer loop can run side by side, and then share what they all load. In the scalar form, LLVM packs such sums into
//! vectors. That has the effect of a loop interchange, since the inner loop now walks along rows of `b`.
//!
//! ```text
//! before                                  after, by a factor of 2
//! for (j = 0; j < n; j++) {               for (j = 0; j + 1 < n; j += 2) {
//!     s = 0;                                  s = t = 0;
//!     for (k = 0; k < n; k++)                 for (k = 0; k < n; k++)
//!         s += a[k] * b[k * n + j];               s += a[k] * b[k * n + j], t += a[k] * b[k * n + j + 1];
//!     c[j] = s;                               c[j] = s, c[j + 1] = t;
//! }                                       }
//!                                         the original loop, for the iterations that are left
//! ```
//!
//! It runs on each region at the full tier. [`nest`] proves that a nest allows it. Where a load ahead of the inner loop
//! might need an earlier iteration's store, a test of their addresses sends the rest to the original loop.

mod nest;

use std::ops::Range;

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Block, Builder, Opcode, Value};
use rustc_hash::FxHashMap;

use self::nest::{Blocks, Nest};
use crate::analysis::Body;
use crate::analysis::effect::{Effect, datum_of, effect, pointer_of};
use crate::edit::{copy_with, detach_head, preheader_of};
use crate::gang::Gang;
use crate::target::CpuTarget;
use crate::{applied, primitive};

const MOST_NESTS: usize = 4;
/// Enough sums to hide an addition's latency, where each takes a register.
const USUAL_FACTOR: u32 = 4;

pub struct Nests(Vec<Nest>);

impl Nests {
    pub fn find(body: &Body) -> Option<Self> {
        let nests = (0..body.cfg.loops.len()).filter_map(|loop_id| Nest::find(body, loop_id));
        let nests: Vec<_> = nests.take(MOST_NESTS).collect();
        (!nests.is_empty()).then_some(Self(nests))
    }

    /// Jams those that gain in this gang, and tells whether there were any.
    pub fn jam(&self, gang: Gang, target: &CpuTarget) -> bool {
        let mut has_any = false;
        for nest in &self.0 {
            let factor = factor(nest, gang, target);
            if factor > 1 {
                applied::record(nest.blocks.head.function().module(), Optimization::JammedLoops);
                Jammer::new(nest, factor).write(gang);
                has_any = true;
            }
        }
        has_any
    }
}

/// The sums get half of the registers.
fn factor(nest: &Nest, gang: Gang, target: &CpuTarget) -> usize {
    let sum_bits = || nest.sums.iter().map(|sum| sum.ty().bits().max(32));
    let gains = if gang.items() == 1 { nest.sums.iter().any(|sum| sum.ty().is_float()) } else { nest.shares_load };
    if nest.sums.is_empty() || !gains {
        return 1;
    }
    let room = target.vector_registers / 2;
    let registers = |bits: u32| (bits * gang.lanes).div_ceil(target.vector_bits()) * gang.unroll_factor() as u32;
    let wanted = if gang.items() == 1 && nest.loads_rows && nest.doubtful.is_empty() {
        (2 * target.vector_bits() / sum_bits().max().unwrap_or(32))
            .min(room * target.vector_bits() / sum_bits().sum::<u32>())
    } else {
        USUAL_FACTOR.min(room / sum_bits().map(registers).sum::<u32>())
    };
    let factor = u64::from(wanted).min(nest.trip_count.unwrap_or(u64::MAX)).max(1);
    1 << factor.ilog2()
}

struct Jammer<'a> {
    nest: &'a Nest,
    builder: Builder,
    /// The new values of each iteration. Those that all share are in the first.
    copies: Vec<FxHashMap<Value, Value>>,
}

impl<'a> Jammer<'a> {
    fn new(nest: &'a Nest, factor: usize) -> Self {
        Self {
            nest,
            builder: nest.blocks.head.function().context().builder(),
            copies: vec![FxHashMap::default(); factor],
        }
    }

    fn get(&self, iteration: usize, value: Value) -> Value {
        let found = self.copies[iteration].get(&value).or(self.copies[0].get(&value));
        found.copied().unwrap_or(value)
    }

    fn copy(&mut self, iteration: usize, instruction: Value) {
        let copy = copy_with(&self.builder, instruction, |operand| self.get(iteration, operand));
        self.copies[iteration].insert(instruction, copy);
    }

    /// The iterations that need their own copy of a value.
    fn iterations_of(&self, value: Value) -> Range<usize> {
        if self.nest.varying.contains(&value) { self.all() } else { 0..1 }
    }

    /// What remains to be copied from a block once [`Self::look_ahead`] is done.
    fn late_instructions(&self, block: Block) -> Vec<Value> {
        let mut instructions = block.instructions();
        instructions
            .retain(|at| !matches!(effect(*at), Effect::Control | Effect::Hint) && !self.nest.early.contains(at));
        instructions
    }

    fn write(mut self, gang: Gang) {
        let blocks @ Blocks { head, tail, .. } = self.nest.blocks;
        let preheader = preheader_of(head, tail);
        let before = detach_head(preheader.terminator());
        self.builder.move_to_end(before);
        let top = self.builder.new_block("look-ahead");
        self.builder.jump(top);

        self.builder.move_to_end(top);
        for phi in head.phis() {
            let place = phi.incoming().iter().position(|&(_, from)| from == preheader).expect("it has a first value");
            let carried = self.builder.phi(phi.ty(), &[(phi.operand(place as u32), before)]);
            phi.set_operand(place as u32, carried);
            self.copies[0].insert(phi, carried);
        }
        let may_jam = self.look_ahead();
        self.go_on_if(may_jam, gang, preheader);
        self.copy_side_by_side(head);
        if blocks.has_guard() {
            let enter = self.all_go(head, blocks.preheader, self.all());
            self.go_on_if(enter, gang, preheader);
            self.copy_side_by_side(blocks.preheader);
        }
        self.write_inner_loop();
        self.write_tails(top);
    }

    fn all(&self) -> Range<usize> {
        0..self.copies.len()
    }

    /// Leaves the rest to the original loop unless a condition holds. Lanes leave together, and so keep their strides.
    fn go_on_if(&self, condition: Value, gang: Gang, original: Block) {
        let condition = if gang.items() > 1 { primitive::all(&self.builder, condition) } else { condition };
        let jammed = self.builder.new_block("jammed");
        self.builder.branch(condition, jammed, original);
        self.builder.move_to_end(jammed);
    }

    /// Whether the branch that ends a block leads to another in all these iterations.
    fn all_go(&self, from: Block, to: Block, iterations: Range<usize>) -> Value {
        let goes = |iteration| {
            let condition = self.get(iteration, from.terminator().operand(0));
            if from.successors()[0] == to { condition } else { self.builder.not(condition) }
        };
        iterations.map(goes).reduce(|all, next| self.builder.and(all, next)).expect("there is an iteration")
    }

    /// Computes the early values of all iterations. Tells whether they will all run, and do not depend on each other.
    fn look_ahead(&mut self) -> Value {
        let nest = self.nest;
        let early: Vec<_> =
            [nest.blocks.heads(), nest.blocks.tails()].into_iter().flatten().flat_map(Block::instructions).collect();
        let early: Vec<_> = early.into_iter().filter(|at| nest.early.contains(at)).collect();
        for iteration in 0..self.copies.len() {
            for &at in &early {
                if !at.is(Opcode::LLVMPHI) {
                    self.copy(iteration, at);
                } else if iteration > 0 {
                    self.carry(iteration, at);
                }
            }
        }

        let mut tests: Vec<_> = (1..self.copies.len()).map(|next| self.goes_on(next - 1)).collect();
        for later in 1..self.copies.len() {
            for earlier in 0..later {
                tests
                    .extend(nest.doubtful.iter().map(|&(load, store)| self.are_apart((later, load), (earlier, store))));
            }
        }
        // The values of an iteration that would not run may be poison, so each test counts only if all before it hold.
        let no = self.builder.context().bool(false);
        tests.into_iter().reduce(|all, test| self.builder.select(all, test, no)).expect("there are two iterations")
    }

    /// Gives a phi of the outer loop the value that the iteration before has left.
    fn carry(&mut self, iteration: usize, phi: Value) {
        let value = self.get(iteration - 1, self.nest.next(phi));
        self.copies[iteration].insert(phi, value);
    }

    fn goes_on(&self, iteration: usize) -> Value {
        self.all_go(self.nest.blocks.tail, self.nest.blocks.head, iteration..iteration + 1)
    }

    /// Whether two accesses, each in its iteration, share no byte.
    fn are_apart(&self, first: (usize, Value), second: (usize, Value)) -> Value {
        let (builder, word) = (&self.builder, self.builder.context().int(64));
        let [(start, bytes), (other_start, other_bytes)] = [first, second].map(|(iteration, access)| {
            let address = builder.reinterpret(self.get(iteration, pointer_of(access)), word);
            (address, builder.module().size_of(datum_of(access).ty()) as i64)
        });
        let distance = builder.add(builder.sub(start, other_start), word.constant(bytes - 1));
        builder.not(builder.below(distance, word.constant(bytes + other_bytes - 1)))
    }

    fn copy_side_by_side(&mut self, block: Block) {
        for at in self.late_instructions(block) {
            for iteration in self.iterations_of(at) {
                self.copy(iteration, at);
            }
        }
    }

    fn write_inner_loop(&mut self) {
        let Blocks { preheader, inner, exit, .. } = self.nest.blocks;
        let before = self.builder.block();
        let [repeated, after] = ["jammed-inner", ""].map(|name| self.builder.new_block(name));
        self.builder.jump(repeated);
        self.builder.move_to_end(repeated);
        let incoming = |phi: Value, from| phi.incoming_from(from).expect("the block leads to the phi");
        for phi in inner.phis() {
            for iteration in self.iterations_of(phi) {
                let copy = self.builder.phi(phi.ty(), &[(self.get(iteration, incoming(phi, preheader)), before)]);
                self.copies[iteration].insert(phi, copy);
            }
        }
        self.copy_side_by_side(inner);
        for phi in inner.phis() {
            for iteration in self.iterations_of(phi) {
                self.get(iteration, phi).add_incoming(self.get(iteration, incoming(phi, inner)), repeated);
            }
        }
        self.builder.branch(self.all_go(inner, inner, 0..1), repeated, after);
        self.builder.move_to_end(after);
        for phi in exit.phis() {
            for iteration in self.all() {
                let result = self.get(iteration, incoming(phi, inner));
                self.copies[iteration].insert(phi, result);
            }
        }
    }

    /// Ends the iterations one after the other, which keeps the order of their stores.
    fn write_tails(&mut self, top: Block) {
        let blocks @ Blocks { head, tail, .. } = self.nest.blocks;
        for iteration in self.all() {
            for phi in head.phis().into_iter().filter(|_| iteration > 0) {
                self.carry(iteration, phi);
            }
            if blocks.has_guard() {
                for at in self.late_instructions(blocks.exit) {
                    self.copy(iteration, at);
                }
                for phi in tail.phis() {
                    let result = self.get(iteration, phi.incoming_from(blocks.exit).expect("the exit leads here"));
                    self.copies[iteration].insert(phi, result);
                }
            }
            for at in self.late_instructions(tail) {
                self.copy(iteration, at);
            }
        }
        let (last, end) = (self.copies.len() - 1, self.builder.block());
        for phi in head.phis() {
            self.get(0, phi).add_incoming(self.get(last, self.nest.next(phi)), end);
        }
        let exit = tail.successors().into_iter().find(|&to| to != head).expect("the tail leaves the loop");
        for phi in exit.phis() {
            phi.add_incoming(self.get(last, phi.incoming_from(tail).expect("the tail leads here")), end);
        }
        self.builder.branch(self.goes_on(last), top, exit);
    }
}
