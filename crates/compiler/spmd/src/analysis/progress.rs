//! Whether a loop ends without help from other work-items.
//!
//! One thread runs a whole group, so a loop that waits for another of its work-items must let that run. Waits have
//! countless forms. So every loop that reads shared memory counts as one, unless it is shown to be one of these:
//!
//! - a loop whose exits do not depend on what it reads there;
//! - a loop with a barrier in each iteration;
//! - a counted loop, unless it is a wait with a time limit;
//! - a lock-free update, which iterates only because another has succeeded;
//! - a loop that draws numbers from a counter until they pass a bound.

use ferrocl_llvm::{AtomicOp, FloatPredicate, IntPredicate, Opcode, Value};
use rustc_hash::FxHashSet;

use super::Body;
use super::address::object_of;
use super::dependence::exits_depend_on;
use super::effect::{Effect, effect, inputs, intrinsic_name, pointer_of};
use crate::primitive::Primitive;

/// How far an address or a value is followed.
const DEEPEST: u32 = 8;

/// Whether an instruction is made to see what another work-item has just written.
pub fn is_poll(at: Value) -> bool {
    match at.opcode() {
        Some(Opcode::LLVMLoad) => at.is_atomic() || (at.is_volatile() && is_shared(at)),
        Some(Opcode::LLVMAtomicCmpXchg | Opcode::LLVMAtomicRMW) => at.is_used(),
        _ => intrinsic_name(at).as_deref() == Some("memcpy") && !at.operand(3).is_zero(),
    }
}

fn is_shared(access: Value) -> bool {
    pointer_of(access).ty().address_space() != 0
}

pub fn may_wait(body: &Body, loop_id: usize) -> bool {
    let instructions: Vec<_> = body.instructions_of(loop_id).collect();
    // Programs for GPUs spin on a plain load with a fence.
    let has_fence = instructions.iter().any(|at| at.is(Opcode::LLVMFence));
    let is_source = |at: &Value| is_poll(*at) || (has_fence && at.is(Opcode::LLVMLoad) && is_shared(*at));
    let mut polls: Vec<_> = instructions.iter().copied().filter(is_source).collect();
    if polls.is_empty() {
        return false;
    }
    let iteration = Iteration::new(body, loop_id, &instructions);
    if iteration.certain.iter().any(|&at| Primitive::of(at) == Some(Primitive::Barrier)) {
        return false;
    }
    let holds = |rule: fn(&Iteration, Value, bool) -> bool| {
        iteration.facts.iter().any(|&(test, is)| rule(&iteration, test, is))
    };
    if holds(|iteration, test, is| iteration.is_failed_swap(test, is) || iteration.is_displaced_value(test, is))
        || holds(|iteration, test, is| iteration.is_drawn_within_bound(test, is))
    {
        return false;
    }
    let is_counted = holds(|iteration, test, is| iteration.is_count_within_bound(test, is));
    if is_counted {
        polls.retain(|&poll| iteration.may_repeat(poll));
    }
    exits_depend_on(body, loop_id, &polls, !is_counted)
}

/// What is known of every iteration that is followed by another.
struct Iteration<'a> {
    body: &'a Body,
    loop_id: usize,
    instructions: &'a [Value],
    /// The instructions that it runs.
    certain: FxHashSet<Value>,
    /// Conditions, with their outcomes.
    facts: Vec<(Value, bool)>,
}

impl<'a> Iteration<'a> {
    fn new(body: &'a Body, loop_id: usize, instructions: &'a [Value]) -> Self {
        let (cfg, range) = (&body.cfg, body.cfg.loops[loop_id]);
        let mut iteration = Self { body, loop_id, instructions, certain: FxHashSet::default(), facts: Vec::new() };
        let latch = (range.header..range.end).rfind(|&node| cfg.nodes[node].successors.contains(&range.end));
        let dominators = std::iter::successors(latch, |&node| (node > range.header).then(|| cfg.nodes[node].dominator));
        for node in dominators {
            iteration.certain.extend(cfg.nodes[node].block.iter().flat_map(|block| block.instructions()));
            let Some(condition) = cfg.condition(node) else { continue };
            let [then_stays, otherwise_stays] = [0, 1].map(|side| cfg.nodes[node].successors[side] <= range.end);
            if then_stays != otherwise_stays {
                iteration.learn(condition, then_stays, DEEPEST);
            }
        }
        iteration
    }

    /// Takes negations and conjunctions apart.
    fn learn(&mut self, condition: Value, outcome: bool, depth: u32) {
        use Opcode::*;
        let is = |index, truth: bool| condition.operand(index).as_int().is_some_and(|bit| (bit != 0) == truth);
        let parts: &[(u32, bool)] = match (condition.opcode().filter(|_| depth > 0), outcome) {
            (Some(LLVMXor), _) if is(1, true) => &[(0, !outcome)],
            (Some(LLVMAnd), true) | (Some(LLVMOr), false) => &[(0, outcome), (1, outcome)],
            (Some(LLVMSelect), _) if is(2, !outcome) => &[(0, true), (1, outcome)],
            (Some(LLVMSelect), _) if is(1, !outcome) => &[(0, false), (2, outcome)],
            _ => return self.facts.push((condition, outcome)),
        };
        for &(index, outcome) in parts {
            self.learn(condition.operand(index), outcome, depth - 1);
        }
    }

    fn is_invariant(&self, value: Value, depth: u32) -> bool {
        if !self.body.is_in(self.loop_id, value) {
            return true;
        }
        let is_pure = matches!(effect(value), Effect::Arithmetic | Effect::Load) && !is_poll(value);
        is_pure && depth > 0 && inputs(value).all(|input| self.is_invariant(input, depth - 1))
    }

    /// A counter moves towards a bound.
    fn is_count_within_bound(&self, test: Value, outcome: bool) -> bool {
        let step = |value: Value| {
            let counted = without_resizing(value);
            self.step_of_counter(self.shifted(counted).map_or(counted, |(base, _)| base))
        };
        let approaches = |side| step(test.operand(side)).is_some_and(|step| is_approach(test, outcome, side, step));
        let nears_end = |side: u32| {
            step(test.operand(side)).is_some_and(|step| step != 0) && self.is_invariant(test.operand(1 - side), DEEPEST)
        };
        let differs = unequal_operands(test, outcome).is_some();
        test.is(Opcode::LLVMICmp) && (0..2).any(|side| approaches(side) || (differs && nears_end(side)))
    }

    /// What each iteration adds to a phi. A stride that only the launch knows, such as its size, is taken to be
    /// positive.
    fn step_of_counter(&self, phi: Value) -> Option<i64> {
        let (base, step) = self.shifted(without_resizing(self.latest(phi)?))?;
        (base == phi).then_some(step)
    }

    /// A sum or a difference as one value and the invariant step from it.
    fn shifted(&self, sum: Value) -> Option<(Value, i64)> {
        let (sign, places) = match sum.opcode()? {
            Opcode::LLVMAdd => (1, 0..2),
            Opcode::LLVMSub => (-1, 1..2),
            _ => return None,
        };
        let place = places.rev().find(|&place| self.is_invariant(sum.operand(place), DEEPEST))?;
        Some((without_resizing(sum.operand(1 - place)), sum.operand(place).as_int().unwrap_or(1).checked_mul(sign)?))
    }

    /// As in `while (atomic_inc(next) < count)`, if nothing in the loop takes the counter back.
    fn is_drawn_within_bound(&self, test: Value, outcome: bool) -> bool {
        let is_drawn = |side: u32| {
            let number = without_resizing(test.operand(side));
            let draw = self.latest(number).unwrap_or(number);
            let Some(step) = step_of_update(draw).filter(|_| self.certain.contains(&draw)) else { return false };
            is_approach(test, outcome, side, step)
                && self.is_invariant(pointer_of(draw), DEEPEST)
                && self.is_only_update(draw)
        };
        test.is(Opcode::LLVMICmp) && (0..2).any(is_drawn)
    }

    /// Whether nothing else in the loop changes the object of an atomic update.
    fn is_only_update(&self, update: Value) -> bool {
        let own = object_of(pointer_of(update));
        let is_apart = |at: Value| own.is_some() && object_of(pointer_of(at)).is_some_and(|other| Some(other) != own);
        self.writes().all(|at| at == update || !at.is_atomic() || is_apart(at))
    }

    /// Whether a counted loop may ask the same question again. A scan does not, nor does a draw from a counter.
    fn may_repeat(&self, poll: Value) -> bool {
        if poll.is(Opcode::LLVMCall) {
            return true;
        }
        let is_draw = step_of_update(poll).is_some() && self.is_only_update(poll);
        !is_draw && !self.moves_on(pointer_of(poll), DEEPEST)
    }

    /// Whether an address follows a counter of the loop, with no remainder or mask that would bring it back.
    fn moves_on(&self, value: Value, depth: u32) -> bool {
        use Opcode::*;
        let value = without_resizing(value);
        match value.opcode().filter(|_| depth > 0 && self.body.is_in(self.loop_id, value)) {
            Some(LLVMPHI) => self.step_of_counter(value).is_some(),
            Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMLoad) => {
                inputs(value).any(|input| self.moves_on(input, depth - 1))
            }
            _ => false,
        }
    }

    /// What a phi of the loop's header takes from the iteration before.
    fn latest(&self, phi: Value) -> Option<Value> {
        let header = self.body.cfg.nodes[self.body.cfg.loops[self.loop_id].header].block;
        if !phi.is(Opcode::LLVMPHI) || Some(phi.block()) != header {
            return None;
        }
        let is_latch = |from: &ferrocl_llvm::Block| self.body.is_in(self.loop_id, from.terminator());
        phi.incoming().into_iter().find(|(_, from)| is_latch(from)).map(|(value, _)| value)
    }

    fn writes(&self) -> impl Iterator<Item = Value> {
        use Opcode::*;
        let writes = |at: &Value| matches!(at.opcode(), Some(LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg));
        self.instructions.iter().copied().filter(writes)
    }

    /// A compare-and-swap has failed although it expected what memory last held.
    fn is_failed_swap(&self, test: Value, outcome: bool) -> bool {
        let swap = match unequal_operands(test, outcome) {
            Some([a, b]) => [(a, b), (b, a)].into_iter().find_map(|(found, expected)| {
                swap_of(found, 0).filter(|swap| without_casts(swap.operand(1)) == expected)
            }),
            None if outcome => None,
            None => swap_of(test, 1),
        };
        swap.is_some_and(|swap| self.certain.contains(&swap) && self.is_fresh(swap.operand(1), swap, DEEPEST))
    }

    /// Whether a value has been read from a swap's address in this iteration, or in the one before.
    fn is_fresh(&self, value: Value, swap: Value, depth: u32) -> bool {
        let value = without_casts(value);
        if depth == 0 || !self.body.is_in(self.loop_id, value) {
            return false;
        }
        match value.opcode() {
            Some(Opcode::LLVMLoad | Opcode::LLVMAtomicRMW) => {
                let only_reads = value.is(Opcode::LLVMLoad) || is_neutral(value);
                only_reads && is_same_address(pointer_of(value), pointer_of(swap))
            }
            Some(Opcode::LLVMSelect) if swap_of(value.operand(0), 1) == Some(swap) => {
                self.is_fresh(value.operand(2), swap, depth - 1)
            }
            Some(Opcode::LLVMPHI) => self.latest(value).is_some_and(|value| self.is_fresh(value, swap, depth - 1)),
            _ => swap_of(value, 0) == Some(swap),
        }
    }

    /// As in the float sum `while ((v = atomic_xchg(p, atomic_xchg(p, 0) + v)) != 0)`: one exchange leaves a constant,
    /// and the next has found something else. So another work-item has got its own value in.
    fn is_displaced_value(&self, test: Value, outcome: bool) -> bool {
        let Some([found, constant]) = unequal_operands(test, outcome) else { return false };
        let is_exchange = |at: &Value| {
            at.is(Opcode::LLVMAtomicRMW)
                && at.atomic_op() == AtomicOp::LLVMAtomicRMWBinOpXchg
                && self.certain.contains(at)
                && self.is_invariant(pointer_of(*at), DEEPEST)
        };
        let writes: Vec<_> = self.writes().collect();
        let [first, second] = writes[..] else { return false };
        let clearing = if found == first { second } else { first };
        writes.contains(&found)
            && writes.iter().all(is_exchange)
            && is_same_address(pointer_of(first), pointer_of(second))
            && constant.is_zero()
            && clearing.operand(1).is_zero()
    }
}

fn without_casts(value: Value) -> Value {
    match value.opcode() {
        Some(Opcode::LLVMBitCast | Opcode::LLVMAddrSpaceCast | Opcode::LLVMFreeze) => without_casts(value.operand(0)),
        _ => value,
    }
}

fn without_resizing(value: Value) -> Value {
    match value.opcode() {
        Some(Opcode::LLVMSExt | Opcode::LLVMZExt | Opcode::LLVMTrunc) => without_resizing(value.operand(0)),
        // This is how LLVM extends the low half of a register.
        Some(Opcode::LLVMAShr)
            if value.operand(0).is(Opcode::LLVMShl) && value.operand(0).operand(1) == value.operand(1) =>
        {
            without_resizing(value.operand(0).operand(0))
        }
        Some(Opcode::LLVMAnd) if value.operand(1).as_int() == Some(u32::MAX.into()) => {
            without_resizing(value.operand(0))
        }
        _ => value,
    }
}

fn is_same_address(first: Value, second: Value) -> bool {
    without_casts(first) == without_casts(second)
}

/// The compare-and-swap of which a value is the old content (member 0) or the success (member 1).
fn swap_of(value: Value, member: u32) -> Option<Value> {
    let is_member = value.is(Opcode::LLVMExtractValue) && value.member_path() == [member];
    if is_member && value.operand(0).is(Opcode::LLVMAtomicCmpXchg) {
        return Some(value.operand(0));
    }
    // The built-in functions give the expected value when they succeed, which is the old content then.
    let swap = if member == 0 && value.is(Opcode::LLVMSelect) { swap_of(value.operand(0), 1)? } else { return None };
    (value.operand(1) == swap.operand(1) && swap_of(value.operand(2), 0) == Some(swap)).then_some(swap)
}

/// The two values that an outcome of a comparison shows to differ.
fn unequal_operands(test: Value, outcome: bool) -> Option<[Value; 2]> {
    let is_equality = match test.opcode()? {
        Opcode::LLVMICmp if test.int_predicate() == IntPredicate::LLVMIntEQ => true,
        Opcode::LLVMICmp if test.int_predicate() == IntPredicate::LLVMIntNE => false,
        Opcode::LLVMFCmp if test.float_predicate() == FloatPredicate::LLVMRealOEQ => true,
        Opcode::LLVMFCmp if test.float_predicate() == FloatPredicate::LLVMRealUNE => false,
        _ => return None,
    };
    (is_equality != outcome).then(|| [0, 1].map(|side| without_casts(test.operand(side))))
}

/// Whether steps of one side of a comparison lead to its other outcome.
fn is_approach(test: Value, outcome: bool, side: u32, step: i64) -> bool {
    use IntPredicate::*;
    let is_less = match test.int_predicate() {
        LLVMIntULT | LLVMIntULE | LLVMIntSLT | LLVMIntSLE => true,
        LLVMIntUGT | LLVMIntUGE | LLVMIntSGT | LLVMIntSGE => false,
        LLVMIntEQ | LLVMIntNE => return false,
    };
    let is_below = (is_less == outcome) == (side == 0);
    if is_below { step > 0 } else { step < 0 }
}

/// The constant that an atomic operation adds, unless that is zero.
fn step_of_update(at: Value) -> Option<i64> {
    let amount = if at.is(Opcode::LLVMAtomicRMW) { at.operand(1).as_int()? } else { return None };
    match at.atomic_op() {
        AtomicOp::LLVMAtomicRMWBinOpAdd if amount != 0 => Some(amount),
        AtomicOp::LLVMAtomicRMWBinOpSub if amount != 0 => amount.checked_neg(),
        _ => None,
    }
}

/// OpenCL 1.2 has no atomic load, so programs add zero.
fn is_neutral(update: Value) -> bool {
    use AtomicOp::*;
    update.operand(1).is_zero() && matches!(update.atomic_op(), LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpOr)
}
