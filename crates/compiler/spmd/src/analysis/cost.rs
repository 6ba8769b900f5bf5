//! Estimates the cycles that a gang takes. A loop runs at the pace of its operations or of the longest chain that it
//! carries from round to round, whichever is slower; more parts hide the chain, until the registers run out.

use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Opcode, Type, Value};
use rustc_hash::FxHashMap;

use super::access::{Bundle, CHUNK_BYTES, Pattern};
use super::address::Address;
use super::effect::{Effect, datum_of, effect, inputs, intrinsic_name, is_local, may_trap, pointer_of};
use super::shape::Shapes;
use super::step::{Step, is_about_position};
use super::{Body, Plan};
use crate::gang::Gang;
use crate::primitive::Primitive;

/// The rounds that a loop is taken to run.
const ROUNDS: f64 = 24.0;
const MOST_ROUNDS: f64 = 256.0;
const LOAD_LATENCY: f64 = 5.0;
const GATHER_LATENCY: f64 = 80.0;
const OPERATIONS_PER_CYCLE: f64 = 4.0;
/// The processor overlaps one gang with the next if they have fewer operations than this.
const WINDOW: f64 = 192.0;
/// In operations, like all costs below.
const GANG_OVERHEAD: f64 = 6.0;
const MISPREDICTION: f64 = 16.0;
const LOCKED_UPDATE: f64 = 100.0;

/// The cycles of the longest chain, for one work-item and for a vector of them.
struct Chain {
    alone: f64,
    together: f64,
}

/// What does not depend on the shape of the gang. Each list has an entry for each loop, and a last for all the rest.
pub struct Model<'a> {
    body: &'a Body,
    level: CpuLevel,
    /// For a gang of one vector.
    shapes: &'a Shapes,
    chains: Vec<Chain>,
    /// The values that need a register where most do.
    live: Vec<Vec<Value>>,
}

impl<'a> Model<'a> {
    pub fn new(body: &'a Body, level: CpuLevel, shapes: &'a Shapes) -> Self {
        let mut members = vec![Vec::new(); body.cfg.loops.len() + 1];
        for (number, block) in body.cfg.blocks() {
            members[body.cfg.nodes[number].cycle.unwrap_or(body.cfg.loops.len())].extend(block.instructions());
        }
        let chains = members
            .iter()
            .enumerate()
            .map(|(index, own)| {
                let [alone, together] = [LOAD_LATENCY, GATHER_LATENCY].map(|load| {
                    longest_chain(body, own, shapes, Some(index).filter(|&index| index < body.cfg.loops.len()), load)
                });
                Chain { alone, together }
            })
            .collect();
        Self { body, level, shapes, chains, live: members.iter().map(|own| most_live(body, own, shapes)).collect() }
    }

    /// For each work-item. The plan may be for a gang with other numbers of rows, as long as both have one or more.
    pub fn cycles(&self, plan: &Plan, gang: Gang) -> f64 {
        let cfg = &self.body.cfg;
        let mut operations = vec![0.0; cfg.loops.len() + 1];
        for (number, block) in cfg.blocks() {
            let sum: f64 = block.instructions().into_iter().map(|at| self.operations(at, plan, gang)).sum();
            operations[cfg.nodes[number].cycle.unwrap_or(cfg.loops.len())] += sum + self.control(number, plan, gang);
        }
        let mut rounds: Vec<f64> = Vec::new();
        for (index, cycle) in cfg.loops.iter().enumerate() {
            let own = self.body.rounds(index).map_or(ROUNDS, |known| (known as f64).min(MOST_ROUNDS));
            rounds.push(cycle.parent.map_or(1.0, |parent| rounds[parent]) * own * self.waiting(index, gang));
        }
        let time = |index: usize| operations[index] * self.spilling(index, plan, gang) / OPERATIONS_PER_CYCLE;
        let round = |index: usize| match gang.items() {
            1 if self.suits_loop_vectorizer(index) => 2.0 * time(index) / f64::from(self.level.lanes()),
            _ => time(index).max(self.chain(index, gang)),
        };
        let in_loops: f64 = rounds.iter().enumerate().map(|(index, rounds)| rounds * round(index)).sum();
        let rest = cfg.loops.len();
        // The gathers of one gang overlap with those of the next, unless they wait for each other.
        let chain = self.chains[rest].alone.max(self.chain(rest, gang) - GATHER_LATENCY);
        let exposed = chain * (operations[rest] / WINDOW).min(1.0);
        (in_loops + time(rest).max(exposed) + GANG_OVERHEAD / OPERATIONS_PER_CYCLE) / f64::from(gang.items())
    }

    fn chain(&self, index: usize, gang: Gang) -> f64 {
        if gang.items() == 1 { self.chains[index].alone } else { self.chains[index].together }
    }

    /// The factor by which a loop runs longer because all wait for the work-item that takes longest.
    fn waiting(&self, cycle: usize, gang: Gang) -> f64 {
        let spread = |test: Value| match test
            .operands()
            .any(|side| !side.is_constant() && self.body.is_steady(cycle, side, 2))
        {
            _ if is_about_position(test, &|value| self.shapes.step(value)) => 0.0,
            // Bounds that come from data, like the lengths of rows, differ more than neighbours' results do.
            true if test.is(Opcode::LLVMICmp) => 0.25,
            _ => 0.08,
        };
        1.0 + self.body.cfg.exit_tests(cycle).map(spread).fold(0.0, f64::max) * f64::from(gang.items().ilog2())
    }

    /// Whether a loop is long and straight, and carries nothing but integers.
    fn suits_loop_vectorizer(&self, cycle: usize) -> bool {
        let (body, range) = (self.body, self.body.cfg.loops[cycle]);
        let suits = |at: Value| match effect(at) {
            Effect::Load | Effect::Store => {
                let advance = body.advance(cycle, &Address::of(pointer_of(at), body, self.shapes).0);
                advance == Some(i64::from(datum_of(at).ty().bits() / 8))
                    || (advance == Some(0) && at.is(Opcode::LLVMLoad))
            }
            Effect::Control if at.is(Opcode::LLVMPHI) && body.counter(cycle, at).is_none() => {
                let next = inputs(at).find(|&input| body.is_in(cycle, input));
                at.ty().is_int() && next.is_some_and(|next| at.users() == [next])
            }
            Effect::PureCall | Effect::Other => false,
            _ => true,
        };
        let has_long_rows = |at: Value| {
            effect(at) == Effect::Load
                && Address::of(pointer_of(at), body, self.shapes).0.shape(self.shapes).step.by() >= Some(256)
        };
        let is_long =
            body.rounds(cycle).map_or_else(|| body.instructions_of(cycle).any(has_long_rows), |rounds| rounds >= 64);
        range.end == range.header + 1 && is_long && body.instructions_of(cycle).all(suits)
    }

    fn registers(&self, ty: Type, gang: Gang) -> f64 {
        (f64::from(ty.bits().max(32) * gang.lanes) / f64::from(32 * self.level.lanes())).max(1.0)
    }

    fn vectors(&self, value: Value, plan: &Plan, gang: Gang) -> f64 {
        let rows = if plan.shapes.of(value).per_row { gang.rows } else { 1 };
        let is_widened = value.ty().is_scalar() || gang.keeps_vectors;
        f64::from(rows * gang.columns) * if is_widened { self.registers(value.ty(), gang) } else { 1.0 }
    }

    /// The factor by which spills slow the code down.
    fn spilling(&self, index: usize, plan: &Plan, gang: Gang) -> f64 {
        let available = if self.level == CpuLevel::V4 && gang.items() > 1 { 27.0 } else { 13.0 };
        let needed: f64 = self.live[index].iter().map(|&value| self.vectors(value, plan, gang)).sum();
        // Outside loops, registers are short only around the busiest place.
        let penalty = if index < self.body.cfg.loops.len() { 1.5 } else { 0.75 };
        1.0 + penalty * (1.0 - available / needed.max(available))
    }

    fn control(&self, number: usize, plan: &Plan, gang: Gang) -> f64 {
        let Some(condition) = self.body.cfg.condition(number) else { return 0.0 };
        let is_predictable = is_about_position(condition, &|value| self.shapes.step(value));
        let stays = self.body.cfg.nodes[number].cycle;
        let leaves_loop =
            self.body.cfg.nodes[number].successors.iter().any(|&next| self.body.cfg.nodes[next].cycle != stays);
        match gang.items() {
            1 if !is_predictable => MISPREDICTION / if leaves_loop { 8.0 } else { 2.0 },
            _ if plan.shapes.is_uniform(condition) => 0.5,
            _ => 2.0 + 2.0 * gang.parts() as f64,
        }
    }

    fn operations(&self, at: Value, plan: &Plan, gang: Gang) -> f64 {
        let shape = plan.shapes.of(at);
        let rows = if shape.per_row { f64::from(gang.rows) } else { 1.0 };
        let is_index = |value: Value| !value.ty().is_float() && self.shapes.step(value) != Step::Varying;
        match effect(at) {
            Effect::Hint | Effect::Control => 0.0,
            Effect::Arithmetic if is_index(at) => 0.1 * rows,
            Effect::Arithmetic
                if matches!(
                    at.opcode(),
                    Some(Opcode::LLVMGetElementPtr | Opcode::LLVMFreeze | Opcode::LLVMBitCast)
                ) =>
            {
                0.0
            }
            Effect::Arithmetic if shape.step.is_exact() => rows * weight(at),
            Effect::Arithmetic => self.vectors(at, plan, gang) * weight(at),
            Effect::Load | Effect::Store => match plan.accesses.bundles.get(&at) {
                Some(bundle) => self.transfer(bundle, gang),
                None if plan.accesses.leaders.contains_key(&at) => 0.0,
                None if datum_of(at).ty().is_scalar() => 1.5 * rows,
                None => 4.0 * f64::from(gang.items()),
            },
            Effect::PureCall => 20.0 * gang.parts() as f64,
            // The gang stops, and its state goes to memory and back.
            Effect::Other if Primitive::of(at) == Some(Primitive::Barrier) => 16.0,
            Effect::Other if updates_one_global(at, self.shapes) && updates_one_global(at, &plan.shapes) => {
                LOCKED_UPDATE + self.vectors(at, plan, gang)
            }
            Effect::Other if Primitive::of(at).is_some() || shape.step.is_exact() => 4.0,
            Effect::Other => 5.0 * f64::from(gang.items()),
        }
    }

    fn transfer(&self, bundle: &Bundle, gang: Gang) -> f64 {
        let rows = if bundle.shape.per_row || bundle.is_store() { gang.rows } else { 1 };
        let registers = self.registers(datum_of(bundle.members[0].0).ty(), gang);
        let for_part = match bundle.pattern {
            Pattern::Same => 2.0,
            Pattern::Stream(stride) => {
                registers * stride.abs() as f64 * (4.0 + 2.0 * f64::from(stride.unsigned_abs().ilog2()))
            }
            Pattern::Scattered => {
                let cycle = self.body.cfg.cycle_of(bundle.members[0].0);
                let rounds = cycle.and_then(|cycle| self.body.rounds_per_chunk(cycle, bundle)).unwrap_or(1) as f64;
                let is_run = bundle.members.len() > 1 || rounds > 1.0;
                let for_lane = if bundle.is_store() {
                    8.0
                } else if bundle.shape.step.is_exact() {
                    4.0
                } else {
                    8.0
                };
                let advance = cycle.and_then(|cycle| self.body.advance(cycle, &bundle.address));
                let misses = if advance.is_some_and(|advance| advance != 0) && is_run {
                    walking_misses(bundle, gang)
                } else {
                    1.0
                };
                let chunks = if bundle.is_store() {
                    1.0 / rounds
                } else {
                    (bundle.bytes() as f64 / CHUNK_BYTES as f64).max(1.0 / rounds)
                };
                f64::from(gang.lanes) * for_lane * misses * chunks
                    + if is_run { 4.0 * registers * bundle.members.len() as f64 } else { 0.0 }
            }
        };
        f64::from(rows * gang.columns) * (for_part + if bundle.needs_test() { 1.0 } else { 0.0 })
    }
}

/// The factor for lanes that each keep a line of the cache busy. Rows that lie a power of two apart compete for a few
/// of its sets, and the processor prefetches only so many streams.
fn walking_misses(bundle: &Bundle, gang: Gang) -> f64 {
    const WAYS: u32 = 8;
    let lines = if bundle.shape.per_row { gang.items() } else { gang.span() };
    let Some(by) = bundle.shape.step.by().filter(|by| by.unsigned_abs() > 256) else { return 1.0 };
    let sets = 1 << (12 - by.trailing_zeros().clamp(6, 12));
    (f64::from(lines) / 16.0).max(1.0) * if lines > sets * WAYS { 2.0 } else { 1.0 }
}

fn updates_one_global(at: Value, shapes: &Shapes) -> bool {
    at.is(Opcode::LLVMAtomicRMW) && at.ty().is_int() && !is_local(at) && shapes.is_uniform(at.operand(0))
}

fn is_slow(at: Value) -> bool {
    at.is(Opcode::LLVMFDiv) || may_trap(at) || intrinsic_name(at).as_deref() == Some("sqrt")
}

/// The back end removes most of these.
fn is_flush(at: Value) -> bool {
    intrinsic_name(at).as_deref() == Some("canonicalize")
}

fn weight(at: Value) -> f64 {
    match () {
        _ if is_slow(at) => 16.0,
        _ if is_flush(at) => 0.0,
        _ if at.ty().is_float() || at.is(Opcode::LLVMMul) => 1.5,
        _ => 1.0,
    }
}

fn latency(at: Value, shapes: &Shapes, load: f64) -> f64 {
    match effect(at) {
        Effect::Load if shapes.step(pointer_of(at)) == Step::Varying => load,
        Effect::Load => LOAD_LATENCY,
        Effect::Arithmetic if is_slow(at) => 14.0,
        Effect::Arithmetic if is_flush(at) => 0.0,
        Effect::Arithmetic if at.ty().is_float() || at.is(Opcode::LLVMMul) || at.ty().is_bool() => 4.0,
        Effect::Arithmetic => 2.0,
        _ => 0.0,
    }
}

/// In a loop, only chains from one of its phis to another count, and counters run ahead.
fn longest_chain(body: &Body, members: &[Value], shapes: &Shapes, cycle: Option<usize>, load: f64) -> f64 {
    let is_loop = cycle.is_some();
    let mut ready: FxHashMap<Value, f64> = FxHashMap::default();
    let header = members.first().map(|first| first.block());
    let is_carried = |at: Value| {
        at.is(Opcode::LLVMPHI)
            && Some(at.block()) == header
            && cycle.is_some_and(|cycle| body.counter(cycle, at).is_none())
    };
    let varying = || members.iter().copied().filter(|&at| shapes.step(at) == Step::Varying);
    for at in varying() {
        let start = inputs(at).filter_map(|input| ready.get(&input).copied()).reduce(f64::max);
        let start = if is_carried(at) { Some(0.0) } else { start.or((!is_loop).then_some(0.0)) };
        ready.extend(start.map(|start| (at, start + latency(at, shapes, load))));
    }
    let ends: Vec<_> =
        if is_loop { varying().filter(|&at| is_carried(at)).flat_map(inputs).collect() } else { varying().collect() };
    ends.iter().filter_map(|end| ready.get(end).copied()).fold(0.0, f64::max)
}

/// The vectors that are alive at the busiest of some instructions.
fn most_live(body: &Body, members: &[Value], shapes: &Shapes) -> Vec<Value> {
    let (Some(&first), Some(&last)) = (members.first(), members.last()) else { return Vec::new() };
    let (start, end) = (body.position(first), body.position(last));
    let mut spans: FxHashMap<Value, (usize, usize)> = FxHashMap::default();
    let is_vector =
        |value: &Value| shapes.step(*value) == Step::Varying && !value.ty().is_bool() && !value.ty().is_pointer();
    for &at in members {
        for input in inputs(at).filter(is_vector) {
            let (defined, used) = (body.position(input), body.position(at));
            if defined < start && at.is(Opcode::LLVMPHI) {
                continue;
            }
            let until = if defined < start || defined >= used { end } else { used };
            let span = spans.entry(input).or_insert((defined.max(start), until));
            span.1 = span.1.max(until);
        }
    }
    let mut changes: Vec<_> = spans.values().flat_map(|&(from, until)| [(from, 1), (until, -1)]).collect();
    changes.sort_unstable();
    let counts = changes.iter().scan(0, |count, &(position, change)| {
        *count += change;
        Some((*count, position))
    });
    let (_, busiest) = counts.max().unwrap_or_default();
    spans.into_iter().filter(|(_, (from, until))| (*from..*until).contains(&busiest)).map(|(value, _)| value).collect()
}
