//! The cost model: estimates the clock cycles that a gang takes for each of its work-items.
//!
//! [`choice`](crate::choice) compares gangs by it, at the full tier only. A loop runs at the pace of its operations, or
//! of its chains of dependencies, whichever is slower. More vectors in a gang hide that [`latency`], until their
//! register [`pressure`] makes values spill.
//!
//! What depends on the processor is in its [`Costs`]. The constants here are guesses about programs, tuned on the
//! kernels under `bench`. A snapshot test of the compiler shows what a change to either does to those kernels' gangs.

mod latency;
mod pressure;

use ferrocl_llvm::{Opcode, Type, Value};

use super::access::{AccessGroup, CHUNK_BYTES, LINE_BYTES, Pattern};
use super::address::Address;
use super::effect::{Effect, datum_of, effect, inputs, intrinsic_name, is_local, may_trap, pointer_of};
use super::shape::Shapes;
use super::stride::{Stride, is_about_position};
use super::{Body, Plan};
use crate::gang::Gang;
use crate::primitive::Primitive;
use crate::target::{Costs, CpuTarget};

/// Stands in for a trip count that is not known.
const USUAL_TRIP_COUNT: f64 = 24.0;
/// A longer loop outweighs the code around it anyway.
const LARGEST_TRIP_COUNT: f64 = 256.0;
/// How much longer a divergent loop runs for each doubling of the gang, if its bound comes from data, as the length of
/// a sparse row does.
const SPREAD_OF_BOUNDS: f64 = 0.25;
/// The same if it runs until a result is reached, on which neighbours tend to agree.
const SPREAD_OF_RESULTS: f64 = 0.08;
/// How often scalar code mispredicts a branch on data: half the time, as for a coin.
const MISPREDICTED_BRANCHES: f64 = 0.5;
/// The same for a branch that leaves a loop, which it does once in several iterations.
const MISPREDICTED_EXITS: f64 = 0.125;
/// The share of the lanes' worth that LLVM's loop vectorizer gains, after its checks and its remainder loop.
const LOOP_VECTORIZER_EFFICIENCY: f64 = 0.5;
/// It gains that only in a loop of this many iterations.
const LONG_TRIP_COUNT: u64 = 64;
/// Lanes that lie this many bytes apart each have a long row, and lines of the cache, to themselves.
const LONG_ROW_BYTES: i64 = 256;
/// How far the bound of a loop is followed to show that it is invariant.
const BOUND_DEPTH: u32 = 2;

/// The clock cycles of the longest chain of dependencies.
struct Chain {
    scalar: f64,
    vector: f64,
}

/// What does not depend on the shape of the gang. Each list has an entry for each loop, and a last for all the rest.
pub struct Model<'a> {
    body: &'a Body,
    target: &'a CpuTarget,
    costs: &'a Costs,
    /// The shapes in a gang of one vector.
    shapes: &'a Shapes,
    /// The instructions, without those of nested loops.
    members: Vec<Vec<Value>>,
    chains: Vec<Chain>,
    /// The values that are live where the register pressure is highest.
    live: Vec<Vec<Value>>,
}

impl<'a> Model<'a> {
    pub fn new(body: &'a Body, target: &'a CpuTarget, shapes: &'a Shapes) -> Self {
        let rest = body.cfg.loops.len();
        let mut members = vec![Vec::new(); rest + 1];
        for (number, block) in body.cfg.blocks() {
            members[body.cfg.nodes[number].loop_id.unwrap_or(rest)].extend(block.instructions());
        }
        let costs = target.costs;
        let mut model = Self { body, target, costs, shapes, members: Vec::new(), chains: Vec::new(), live: Vec::new() };
        for (index, own) in members.iter().enumerate() {
            let loop_id = (index < rest).then_some(index);
            let scalar = model.longest_chain(own, loop_id, costs.load_latency);
            let vector = model.longest_chain(own, loop_id, costs.gather_latency);
            model.chains.push(Chain { scalar, vector });
            model.live.push(pressure::most_live(body, own, shapes));
        }
        model.members = members;
        model
    }

    /// The clock cycles for each work-item. The plan may be for a gang with another number of rows, as long as both
    /// have one row or both have several.
    pub fn cycles(&self, plan: &Plan, gang: Gang) -> f64 {
        let (cfg, costs) = (&self.body.cfg, self.costs);
        let rest = cfg.loops.len();
        let mut operations = vec![0.0; rest + 1];
        for (number, block) in cfg.blocks() {
            let sum: f64 = block.instructions().into_iter().map(|at| self.operations(at, plan, gang)).sum();
            operations[cfg.nodes[number].loop_id.unwrap_or(rest)] += sum + self.branch(number, plan, gang);
        }
        let time = |index: usize| operations[index] * self.spilling(index, plan, gang) / costs.operations_per_cycle;

        // How often each loop's body runs in all.
        let mut iterations: Vec<f64> = Vec::new();
        let mut in_loops = 0.0;
        for loop_id in 0..rest {
            let known = self.body.trip_count(loop_id);
            let trip_count = known.map_or(USUAL_TRIP_COUNT, |known| (known as f64).min(LARGEST_TRIP_COUNT));
            let entries = cfg.loops[loop_id].parent.map_or(1.0, |parent| iterations[parent]);
            iterations.push(entries * trip_count * self.divergence(loop_id, gang));
            let each = if gang.items() == 1 && self.suits_loop_vectorizer(loop_id) {
                time(loop_id) / LOOP_VECTORIZER_EFFICIENCY / f64::from(self.target.lanes)
            } else {
                time(loop_id).max(self.chain(loop_id, gang)).max(self.scheduled(loop_id, plan, gang))
            };
            in_loops += iterations[loop_id] * each;
        }

        // The gathers of one gang overlap with those of the next, unless they wait for each other.
        let chain = self.chains[rest].scalar.max(self.chain(rest, gang) - costs.gather_latency);
        let exposed = chain * (operations[rest] / costs.out_of_order_window).min(1.0);
        let outside_loops = time(rest).max(exposed).max(self.scheduled(rest, plan, gang));
        (in_loops + outside_loops + costs.gang / costs.operations_per_cycle) / f64::from(gang.items())
    }

    fn chain(&self, index: usize, gang: Gang) -> f64 {
        if gang.items() == 1 { self.chains[index].scalar } else { self.chains[index].vector }
    }

    /// The factor by which a loop runs longer because all wait for the work-item with the most iterations.
    fn divergence(&self, loop_id: usize, gang: Gang) -> f64 {
        let is_bound = |side: Value| !side.is_constant() && self.body.is_invariant(loop_id, side, BOUND_DEPTH);
        let spread = |test: Value| {
            if is_about_position(test, &|value| self.shapes.stride(value)) {
                0.0
            } else if test.is(Opcode::LLVMICmp) && test.operands().any(is_bound) {
                SPREAD_OF_BOUNDS
            } else {
                SPREAD_OF_RESULTS
            }
        };
        1.0 + self.body.cfg.exit_tests(loop_id).map(spread).fold(0.0, f64::max) * f64::from(gang.items().ilog2())
    }

    /// Whether a loop is long and straight, and carries nothing but integer reductions.
    fn suits_loop_vectorizer(&self, loop_id: usize) -> bool {
        let (body, range) = (self.body, self.body.cfg.loops[loop_id]);
        let address = |access: Value| Address::of(pointer_of(access), body, self.shapes).0;
        let suits = |at: Value| match effect(at) {
            Effect::Load | Effect::Store => {
                let step = body.address_step(loop_id, &address(at));
                step == Some(i64::from(datum_of(at).ty().bits() / 8)) || (step == Some(0) && at.is(Opcode::LLVMLoad))
            }
            Effect::Control if at.is(Opcode::LLVMPHI) && body.induction(loop_id, at).is_none() => {
                let next = inputs(at).find(|&input| body.is_in(loop_id, input));
                at.ty().is_int() && next.is_some_and(|next| at.users() == [next])
            }
            Effect::PureCall | Effect::Other => false,
            _ => true,
        };
        let has_long_rows = |at: Value| {
            effect(at) == Effect::Load && address(at).shape(self.shapes).stride.amount() >= Some(LONG_ROW_BYTES)
        };
        let is_long = match body.trip_count(loop_id) {
            Some(trip_count) => trip_count >= LONG_TRIP_COUNT,
            None => body.instructions_of(loop_id).any(has_long_rows),
        };
        range.end == range.header + 1 && is_long && body.instructions_of(loop_id).all(suits)
    }

    /// The registers that one vector of a type takes. Narrow integers are mostly computed in 32 bits.
    fn registers(&self, ty: Type, gang: Gang) -> f64 {
        (f64::from(ty.bits().max(32) * gang.lanes) / f64::from(self.target.vector_bits())).max(1.0)
    }

    /// The registers that a value takes in the whole gang.
    fn vectors(&self, value: Value, plan: &Plan, gang: Gang) -> f64 {
        let rows = if plan.shapes.of(value).per_row { gang.rows } else { 1 };
        let is_widened = value.ty().is_scalar() || gang.keeps_vectors;
        let each = if is_widened { self.registers(value.ty(), gang) } else { 1.0 };
        f64::from(rows * gang.interleave_count) * each
    }

    /// The operations of the branch that ends a node.
    fn branch(&self, number: usize, plan: &Plan, gang: Gang) -> f64 {
        let (cfg, costs) = (&self.body.cfg, self.costs);
        let Some(condition) = cfg.condition(number) else { return 0.0 };
        let is_predictable = is_about_position(condition, &|value| self.shapes.stride(value));
        if gang.items() == 1 && !is_predictable {
            let node = &cfg.nodes[number];
            let leaves_loop = node.successors.iter().any(|&next| cfg.nodes[next].loop_id != node.loop_id);
            costs.misprediction * if leaves_loop { MISPREDICTED_EXITS } else { MISPREDICTED_BRANCHES }
        } else if plan.shapes.is_uniform(condition) {
            costs.uniform_branch
        } else {
            costs.divergent_branch + costs.branch_masks * gang.unroll_factor() as f64
        }
    }

    /// The operations that one instruction becomes for the whole gang.
    fn operations(&self, at: Value, plan: &Plan, gang: Gang) -> f64 {
        use Opcode::*;
        let (costs, shape) = (self.costs, plan.shapes.of(at));
        let rows = if shape.per_row { f64::from(gang.rows) } else { 1.0 };
        let is_index = !at.ty().is_float() && self.shapes.stride(at) != Stride::Varying;
        let is_free = matches!(at.opcode(), Some(LLVMGetElementPtr | LLVMFreeze | LLVMBitCast));
        match effect(at) {
            Effect::Hint | Effect::Control => 0.0,
            Effect::Arithmetic if is_index => costs.index * rows,
            Effect::Arithmetic if is_free => 0.0,
            Effect::Arithmetic if shape.stride.is_exact() => rows * self.arithmetic(at),
            Effect::Arithmetic => self.vectors(at, plan, gang) * self.arithmetic(at),
            Effect::Load | Effect::Store => match plan.accesses.groups.get(&at) {
                Some(access_group) => self.access(access_group, gang),
                None if plan.accesses.leaders.contains_key(&at) => 0.0,
                None if datum_of(at).ty().is_scalar() => costs.scalar_access * rows,
                None => costs.aggregate_access * f64::from(gang.items()),
            },
            Effect::PureCall => costs.call * gang.unroll_factor() as f64,
            Effect::Other if Primitive::of(at) == Some(Primitive::Barrier) => costs.barrier,
            Effect::Other if updates_one_global(at, self.shapes) && updates_one_global(at, &plan.shapes) => {
                costs.locked_update + self.vectors(at, plan, gang)
            }
            Effect::Other if Primitive::of(at).is_some() || shape.stride.is_exact() => costs.collective,
            Effect::Other => costs.serialized * f64::from(gang.items()),
        }
    }

    fn arithmetic(&self, at: Value) -> f64 {
        if is_division(at) {
            self.costs.division
        } else if is_flush(at) {
            0.0
        } else if is_saturating_conversion(at) {
            self.costs.saturating_conversion
        } else if at.ty().is_float() || at.is(Opcode::LLVMMul) {
            self.costs.float
        } else {
            self.costs.integer
        }
    }

    fn access(&self, access_group: &AccessGroup, gang: Gang) -> f64 {
        let costs = self.costs;
        let rows = if access_group.shape.per_row || access_group.is_store() { gang.rows } else { 1 };
        let registers = self.registers(datum_of(access_group.members[0].0).ty(), gang);
        let for_vector = match access_group.pattern {
            Pattern::Uniform => costs.broadcast,
            Pattern::Strided(stride) => {
                let levels = f64::from(stride.unsigned_abs().ilog2());
                registers * stride.abs() as f64 * (costs.vector_access + costs.shuffle * levels)
            }
            Pattern::Scattered => self.scattered_access(access_group, registers, gang),
        };
        let test = if access_group.needs_test() { costs.stride_test } else { 0.0 };
        f64::from(rows * gang.interleave_count) * (for_vector + test)
    }

    /// The operations for one vector, which takes `registers`.
    fn scattered_access(&self, access_group: &AccessGroup, registers: f64, gang: Gang) -> f64 {
        let (body, costs) = (self.body, self.costs);
        let loop_id = body.cfg.loop_of(access_group.members[0].0);
        // Once the loop is unrolled, this many iterations share one access for each lane.
        let iterations = loop_id.and_then(|id| body.iterations_per_chunk(id, access_group)).unwrap_or(1) as f64;
        let is_run = access_group.members.len() > 1 || iterations > 1.0;
        let for_lane = if access_group.is_store() {
            costs.scattered_lane_store
        } else if access_group.shape.stride.is_exact() {
            costs.strided_lane_load
        } else {
            costs.gathered_lane_load
        };
        let step = loop_id.and_then(|id| body.address_step(id, &access_group.address));
        let is_walk = is_run && step.is_some_and(|step| step != 0);
        let misses = if is_walk { self.walking_misses(access_group, gang) } else { 1.0 };
        let mut chunks = 1.0 / iterations;
        if !access_group.is_store() {
            chunks = chunks.max(access_group.bytes() as f64 / CHUNK_BYTES as f64);
        }
        let transposing =
            if is_run { costs.transposition * registers * access_group.members.len() as f64 } else { 0.0 };
        f64::from(gang.lanes) * for_lane * misses * chunks + transposing
    }

    /// The factor for lanes that each keep a line of the cache busy. Rows that lie a power of two apart compete for a
    /// few of its sets, and the processor prefetches only so many streams.
    fn walking_misses(&self, access_group: &AccessGroup, gang: Gang) -> f64 {
        let stride = access_group.shape.stride.amount().unwrap_or(0);
        if stride.unsigned_abs() <= LONG_ROW_BYTES as u64 {
            return 1.0;
        }
        let lines = if access_group.shape.per_row { gang.items() } else { gang.span() };
        // Each factor of two in the stride, beyond a line, halves the sets that the rows fall into.
        let halvings = stride.trailing_zeros().saturating_sub(LINE_BYTES.ilog2()).min(self.target.cache_sets.ilog2());
        let sets = self.target.cache_sets >> halvings;
        let conflicts = if lines > sets * self.target.cache_ways { self.costs.conflict_misses } else { 1.0 };
        (f64::from(lines) / self.costs.prefetched_streams).max(1.0) * conflicts
    }
}

fn updates_one_global(at: Value, shapes: &Shapes) -> bool {
    at.is(Opcode::LLVMAtomicRMW) && at.ty().is_int() && !is_local(at) && shapes.is_uniform(at.operand(0))
}

/// Whether an instruction needs the divider.
fn is_division(at: Value) -> bool {
    at.is(Opcode::LLVMFDiv) || may_trap(at) || intrinsic_name(at).as_deref() == Some("sqrt")
}

/// Whether an instruction is there to flush a denormal. The back end removes most of these.
fn is_flush(at: Value) -> bool {
    matches!(intrinsic_name(at).as_deref(), Some("canonicalize" | "arithmetic.fence"))
}

fn is_saturating_conversion(at: Value) -> bool {
    matches!(intrinsic_name(at).as_deref(), Some("fptosi.sat" | "fptoui.sat"))
}
