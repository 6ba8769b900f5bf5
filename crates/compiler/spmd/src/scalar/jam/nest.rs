//! Finds the loop nests whose outer iterations may be jammed.
//!
//! A nest has three parts: the *head* of the outer loop, the inner loop, and the *tail*. The head may end with a guard that
//! skips the inner loop, and only the tail stores. Jamming moves the head and the inner loop of an iteration ahead of the
//! tails before it, so those two may use nothing that a tail computes from results, or stores.

use ferrocl_llvm::{Block, Opcode, Value};
use rustc_hash::FxHashSet;

use crate::analysis::Body;
use crate::analysis::access::may_overlap;
use crate::analysis::address::{Address, object_of};
use crate::analysis::effect::{Effect, datum_of, effect, may_trap, pointer_of};
use crate::analysis::shape::Shapes;

/// In instructions. A longer inner loop has enough to do while it waits for its sums.
const LONGEST_INNER_LOOP: usize = 40;
const LONGEST_NEST: usize = 100;
/// The processor overlaps shorter inner loops by itself.
const LEAST_INNER_TRIP_COUNT: u64 = 16;
const MOST_DOUBTFUL: usize = 2;
/// A few steps below this cannot wrap an address of 32 bits round.
const LONGEST_STEP: u64 = 1 << 24;

/// The blocks of a nest. Without a guard, `preheader` is `head` and `exit` is `tail`.
#[derive(Clone, Copy)]
pub struct Blocks {
    pub head: Block,
    /// This and the next two are those of the inner loop.
    pub preheader: Block,
    pub inner: Block,
    pub exit: Block,
    pub tail: Block,
}

impl Blocks {
    pub fn has_guard(self) -> bool {
        self.preheader != self.head
    }

    pub fn heads(self) -> Vec<Block> {
        if self.has_guard() { vec![self.head, self.preheader] } else { vec![self.head] }
    }

    pub fn tails(self) -> Vec<Block> {
        if self.has_guard() { vec![self.exit, self.tail] } else { vec![self.tail] }
    }
}

pub struct Nest {
    pub blocks: Blocks,
    /// What can be computed for later iterations ahead of time, with no effect: counters, addresses and the exit test.
    pub early: FxHashSet<Value>,
    /// What may differ from one outer iteration to the next.
    pub varying: FxHashSet<Value>,
    /// Loads of the head, each with a store whose address may be the same.
    pub doubtful: Vec<(Value, Value)>,
    /// The phis of the inner loop that each outer iteration needs for itself.
    pub sums: Vec<Value>,
    /// Whether the inner loop has a load that is the same in all outer iterations.
    pub shares_load: bool,
    /// Whether its other loads move on by one element in each outer iteration.
    pub loads_rows: bool,
    /// Of the outer loop.
    pub trip_count: Option<u64>,
}

fn accesses(blocks: &[Block], kind: Effect) -> Vec<Value> {
    blocks.iter().flat_map(|block| block.instructions()).filter(|&at| effect(at) == kind).collect()
}

fn may_share_memory(first: Value, second: Value) -> bool {
    may_overlap(object_of(pointer_of(first)), object_of(pointer_of(second)))
}

impl Nest {
    pub fn find(body: &Body, outer: usize) -> Option<Self> {
        let blocks @ Blocks { head, inner, tail, .. } = blocks(body, outer)?;
        let stores = accesses(&blocks.tails(), Effect::Store);
        let stores_near = |load: Value| stores.iter().copied().filter(move |&store| may_share_memory(load, store));
        let inner_loads = accesses(&[inner], Effect::Load);
        if inner_loads.iter().any(|&load| stores_near(load).next().is_some()) {
            return None;
        }
        let pairs = accesses(&blocks.heads(), Effect::Load)
            .into_iter()
            .flat_map(|load| stores_near(load).map(move |it| (load, it)));
        let mut doubtful: Vec<_> = pairs.collect();
        let varying =
            dependents(head.phis().into_iter().chain(doubtful.iter().map(|&(load, _)| load)).collect(), body, outer);
        doubtful.retain(|&(load, store)| !is_own_element(body, outer, load, store));

        let early = early_values(body, outer, blocks);
        let is_early = |value: Value| early.contains(&value) || !body.is_in(outer, value);
        let waits_for_tail = |phi: &Value| {
            !is_early(*phi)
                && phi
                    .users()
                    .iter()
                    .any(|user| [head, blocks.preheader, inner].contains(&user.block()) && !head.phis().contains(user))
        };
        let is_testable = |&(load, store): &(Value, Value)| is_early(pointer_of(load)) && is_early(pointer_of(store));
        let may_jam = !varying.contains(&inner.terminator().operand(0))
            && is_early(tail.terminator().operand(0))
            && !head.phis().iter().any(waits_for_tail)
            && doubtful.len() <= MOST_DOUBTFUL
            && doubtful.iter().all(is_testable);
        if !may_jam {
            return None;
        }
        let (own_loads, shared_loads): (Vec<_>, Vec<_>) =
            inner_loads.into_iter().partition(|load| varying.contains(load));
        Some(Self {
            blocks,
            sums: inner.phis().into_iter().filter(|phi| varying.contains(phi)).collect(),
            shares_load: !shared_loads.is_empty(),
            loads_rows: own_loads.iter().all(|&load| steps_by_element(body, outer, load, &varying)),
            trip_count: body.trip_count(outer),
            early,
            varying,
            doubtful,
        })
    }

    /// What a phi of the head is in the next iteration.
    pub fn next(&self, phi: Value) -> Value {
        phi.incoming_from(self.blocks.tail).expect("the tail is the latch")
    }
}

/// The blocks, if the loop has the shape of a nest, is short, and does nothing but compute, load and store.
fn blocks(body: &Body, outer: usize) -> Option<Blocks> {
    let range = body.cfg.loops[outer];
    let all: Vec<_> = body.cfg.nodes[range.header..range.end].iter().filter_map(|node| node.block).collect();
    let blocks @ Blocks { head, preheader, inner, exit, tail } = match all[..] {
        [head, inner, tail] => Blocks { head, preheader: head, inner, exit: tail, tail },
        [head, preheader, inner, exit, tail] => Blocks { head, preheader, inner, exit, tail },
        _ => return None,
    };
    let forks =
        |from: Block, one: Block, other: Block| [[one, other], [other, one]].iter().any(|to| from.successors() == to);
    let leaves = tail.successors().into_iter().find(|to| !all.contains(to))?;
    let has_shape = preheader.successors() == [inner]
        && forks(inner, inner, exit)
        && forks(tail, head, leaves)
        && (!blocks.has_guard()
            || (forks(head, preheader, tail) && exit.successors() == [tail] && preheader.phis().is_empty()));
    let is_plain = |at: Value| match effect(at) {
        Effect::Load => !at.is_volatile(),
        Effect::Store => !at.is_volatile() && [exit, tail].contains(&at.block()),
        other => other != Effect::Other,
    };
    if !has_shape || !body.instructions_of(outer).all(is_plain) {
        return None;
    }
    let is_short =
        inner.instructions().len() <= LONGEST_INNER_LOOP && body.instructions_of(outer).count() <= LONGEST_NEST;
    let inner_trip_count = body.cfg.loop_of(inner.terminator()).and_then(|loop_id| body.trip_count(loop_id));
    (is_short && inner_trip_count.is_none_or(|count| count >= LEAST_INNER_TRIP_COUNT)).then_some(blocks)
}

/// Some values, and all in the loop that is computed from them.
fn dependents(mut pending: Vec<Value>, body: &Body, outer: usize) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if body.is_in(outer, value) && found.insert(value) {
            pending.extend(value.users());
        }
    }
    found
}

fn early_values(body: &Body, outer: usize, blocks: Blocks) -> FxHashSet<Value> {
    let is_harmless = |at: Value| match effect(at) {
        Effect::Arithmetic => at.block() != blocks.inner && !may_trap(at),
        _ => at.is(Opcode::LLVMPHI) && at.block() == blocks.head,
    };
    let late = dependents(body.instructions_of(outer).filter(|&at| !is_harmless(at)).collect(), body, outer);
    body.instructions_of(outer).filter(|at| !late.contains(at)).collect()
}

/// Whether a load and a store go to one element, which is another in each of the next few iterations.
fn is_own_element(body: &Body, outer: usize, load: Value, store: Value) -> bool {
    let (address, _) = Address::of(pointer_of(load), body, &Shapes::default());
    let bytes = body.function.module().size_of(load.ty());
    let is_long_enough = |&(term, _): &(Value, i64)| term.ty().bits() >= 32;
    let step = body.address_step(outer, &address).filter(|_| address.terms.iter().all(is_long_enough));
    let counts_in_small_steps = |&(term, _): &(Value, i64)| {
        body.induction(outer, term).is_none_or(|(_, step)| step.unsigned_abs() < LONGEST_STEP)
    };
    pointer_of(load) == pointer_of(store)
        && load.ty() == datum_of(store).ty()
        && address.terms.iter().all(counts_in_small_steps)
        && step.is_some_and(|step| (bytes..LONGEST_STEP).contains(&step.unsigned_abs()))
}

/// An estimate, on which only the factor depends.
fn steps_by_element(body: &Body, outer: usize, load: Value, varying: &FxHashSet<Value>) -> bool {
    let (mut address, _) = Address::of(pointer_of(load), body, &Shapes::default());
    address.terms.retain(|(term, _)| varying.contains(term));
    body.address_step(outer, &address) == Some(i64::from(load.ty().bits() / 8))
}
