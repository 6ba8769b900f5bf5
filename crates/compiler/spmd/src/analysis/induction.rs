//! What changes by a constant from one round of a loop to the next.

use ferrocl_llvm::{Opcode, Value};

use super::Body;
use super::access::{Bundle, Pattern};
use super::address::Address;
use super::effect::{Effect, effect, inputs};

impl Body {
    /// Those of nested loops too.
    pub fn instructions_of(&self, cycle: usize) -> impl Iterator<Item = Value> {
        let nodes = &self.cfg.nodes[self.cfg.loops[cycle].header..self.cfg.loops[cycle].end];
        nodes.iter().filter_map(|node| node.block).flat_map(|block| block.instructions())
    }

    pub fn is_in(&self, cycle: usize, value: Value) -> bool {
        let nodes = self.cfg.loops[cycle].header..self.cfg.loops[cycle].end;
        value.is_instruction() && nodes.contains(&self.cfg.index[&value.block()])
    }

    pub fn is_innermost(&self, cycle: usize) -> bool {
        self.cfg.loops.iter().all(|other| other.parent != Some(cycle))
    }

    /// The first value and the increment of a counter of the loop.
    pub fn counter(&self, cycle: usize, phi: Value) -> Option<(Value, i64)> {
        let (first, increment) = self.sum(cycle, phi)?;
        Some((first, increment.as_int()?))
    }

    /// The first value of a phi of the loop, and what each round adds to it.
    pub fn sum(&self, cycle: usize, phi: Value) -> Option<(Value, Value)> {
        if !phi.is(Opcode::LLVMPHI) || self.cfg.index[&phi.block()] != self.cfg.loops[cycle].header {
            return None;
        }
        let (inside, outside): (Vec<_>, Vec<_>) = phi.operands().partition(|&value| self.is_in(cycle, value));
        let ([next], [first]) = (&inside[..], &outside[..]) else { return None };
        let place = (0..2).find(|&place| next.is(Opcode::LLVMAdd) && next.operand(place) == phi)?;
        Some((*first, next.operand(1 - place)))
    }

    /// The rounds of a loop that counts from one constant to another, give or take one.
    pub fn rounds(&self, cycle: usize) -> Option<u64> {
        let rounds = |test: Value| {
            let counted = test.is(Opcode::LLVMICmp).then(|| test.operand(0))?;
            let phi = if counted.is(Opcode::LLVMAdd) { counted.operand(0) } else { counted };
            let (first, by) = self.counter(cycle, phi)?;
            u64::try_from(test.operand(1).as_int()?.checked_sub(first.as_int()?)?.checked_div(by)?).ok()
        };
        Some(self.cfg.exit_tests(cycle).filter_map(rounds).min()? + 1)
    }

    /// The bytes by which an address moves in each round.
    pub fn advance(&self, cycle: usize, address: &Address) -> Option<i64> {
        let advance = |&(term, scale): &(Value, i64)| match self.counter(cycle, term) {
            Some((_, by)) => by.checked_mul(scale),
            None => self.is_steady(cycle, term, 4).then_some(0),
        };
        let sum = address.terms.iter().map(advance).try_fold(0_i64, |sum, advance| sum.checked_add(advance?));
        sum.filter(|_| address.root.is_none_or(|root| self.is_steady(cycle, root, 4)))
    }

    /// If each lane walks along a row of its own, the rounds whose elements it could move at once.
    pub fn rounds_per_chunk(&self, cycle: usize, bundle: &Bundle) -> Option<i64> {
        const LONGEST_LOOP: usize = 80;
        let bytes = bundle.bytes();
        let walks = bundle.pattern == Pattern::Scattered && self.advance(cycle, &bundle.address)?.abs() == bytes;
        let is_small = || self.is_innermost(cycle) && self.instructions_of(cycle).nth(LONGEST_LOOP).is_none();
        Some((bundle.chunk_bytes / bytes.max(2)).min(16)).filter(|&rounds| walks && rounds > 1 && is_small())
    }

    pub fn is_steady(&self, cycle: usize, value: Value, depth: u32) -> bool {
        !self.is_in(cycle, value)
            || (depth > 0
                && effect(value) == Effect::Arithmetic
                && inputs(value).all(|input| self.is_steady(cycle, input, depth - 1)))
    }
}
