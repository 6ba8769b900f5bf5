//! Induction variables and trip counts: what changes by a constant *step* from one iteration of a loop to the next.
//!
//! The cost model, unrolling and prefetching use these to estimate. A step is exact until its counter wraps round.

use ferrocl_llvm::{Opcode, Value};

use super::Body;
use super::access::{AccessGroup, Pattern};
use super::address::Address;
use super::effect::{Effect, effect, inputs};

impl Body {
    /// The instructions of a loop, with those of nested loops.
    pub fn instructions_of(&self, loop_id: usize) -> impl Iterator<Item = Value> {
        let nodes = &self.cfg.nodes[self.cfg.loops[loop_id].header..self.cfg.loops[loop_id].end];
        nodes.iter().filter_map(|node| node.block).flat_map(|block| block.instructions())
    }

    pub fn is_in(&self, loop_id: usize, value: Value) -> bool {
        let nodes = self.cfg.loops[loop_id].header..self.cfg.loops[loop_id].end;
        value.is_instruction() && nodes.contains(&self.cfg.index[&value.block()])
    }

    pub fn is_innermost(&self, loop_id: usize) -> bool {
        self.cfg.loops.iter().all(|other| other.parent != Some(loop_id))
    }

    /// The first value and the constant step of an induction variable.
    pub fn induction(&self, loop_id: usize, phi: Value) -> Option<(Value, i64)> {
        let (first, increment) = self.recurrence(loop_id, phi)?;
        Some((first, increment.as_int()?))
    }

    /// The first value of a phi of the loop, and what each iteration adds to it.
    pub fn recurrence(&self, loop_id: usize, phi: Value) -> Option<(Value, Value)> {
        if !phi.is(Opcode::LLVMPHI) || self.cfg.index[&phi.block()] != self.cfg.loops[loop_id].header {
            return None;
        }
        let (inside, outside): (Vec<_>, Vec<_>) = phi.operands().partition(|&value| self.is_in(loop_id, value));
        let ([next], [first]) = (&inside[..], &outside[..]) else { return None };
        let place = (0..2).find(|&place| next.is(Opcode::LLVMAdd) && next.operand(place) == phi)?;
        Some((*first, next.operand(1 - place)))
    }

    /// The trip count of a loop that counts from one constant to another, give or take one.
    pub fn trip_count(&self, loop_id: usize) -> Option<u64> {
        let trip_count = |test: Value| {
            if !test.is(Opcode::LLVMICmp) {
                return None;
            }
            let counted = test.operand(0);
            let phi = if counted.is(Opcode::LLVMAdd) { counted.operand(0) } else { counted };
            let (first, step) = self.induction(loop_id, phi)?;
            u64::try_from(test.operand(1).as_int()?.checked_sub(first.as_int()?)?.checked_div(step)?).ok()
        };
        Some(self.cfg.exit_tests(loop_id).filter_map(trip_count).min()? + 1)
    }

    /// The bytes by which an address moves in each iteration.
    pub fn address_step(&self, loop_id: usize, address: &Address) -> Option<i64> {
        let step_of = |&(term, scale): &(Value, i64)| match self.induction(loop_id, term) {
            Some((_, step)) => step.checked_mul(scale),
            None => self.is_invariant(loop_id, term, 4).then_some(0),
        };
        let sum = address.terms.iter().map(step_of).try_fold(0_i64, |sum, step| sum.checked_add(step?));
        sum.filter(|_| address.root.is_none_or(|root| self.is_invariant(loop_id, root, 4)))
    }

    /// If each lane walks along a row of its own, the iterations whose elements it could move at once.
    pub fn iterations_per_chunk(&self, loop_id: usize, access_group: &AccessGroup) -> Option<i64> {
        const LONGEST_LOOP: usize = 80;
        let bytes = access_group.bytes();
        let walks = access_group.pattern == Pattern::Scattered
            && self.address_step(loop_id, &access_group.address)?.abs() == bytes;
        let iterations = (access_group.chunk_bytes / bytes.max(2)).min(16);
        if !walks || iterations <= 1 {
            return None;
        }
        let is_small = self.is_innermost(loop_id) && self.instructions_of(loop_id).nth(LONGEST_LOOP).is_none();
        is_small.then_some(iterations)
    }

    /// Whether a value is the same in all iterations, as far as `depth` instructions show.
    pub fn is_invariant(&self, loop_id: usize, value: Value, depth: u32) -> bool {
        !self.is_in(loop_id, value)
            || (depth > 0
                && effect(value) == Effect::Arithmetic
                && inputs(value).all(|input| self.is_invariant(loop_id, input, depth - 1)))
    }
}
