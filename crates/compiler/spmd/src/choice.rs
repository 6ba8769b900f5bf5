//! Chooses the shape of the gangs by the [cost model](crate::analysis::cost).
//!
//! [`lanes`] decides once for the kernel, before it is split at its barriers. It picks the dimension along which the
//! lanes run, and half as many lanes if 64-bit values would spill or if teams of that many work-items share an index.
//! It picks the scalar form where vectors would only gather and wait, as on sparse rows, and LLVM then vectorizes the
//! kernel's own loops. [`unroll_and_jam`] decides for each region: more vectors hide latency and share loads, until the
//! registers run out.
//!
//! Where data decides, the model leaves the choice to autotuning. A kernel that gathers, diverges or fills a histogram
//! is compiled in both forms, and the driver times them. So is one with loops whose launches may have just a few
//! work-items, which then run one at a time. Vector code that gathers takes many times as long to compile as the scalar
//! form, so a kernel that is long, or written for CPUs, gets it only if it is expected to win.
//!
//! The constants are tuned on the kernels under `bench`, unless they name another source.

use std::ops::Range;

use ferrocl_abi::code::{Form, Forms};
use ferrocl_llvm::{Opcode, Value, pipeline};

use crate::Options;
use crate::analysis::access::{AccessGroup, LINE_BYTES, Pattern};
use crate::analysis::cost::Model;
use crate::analysis::shape::Shapes;
use crate::analysis::stride::{Stride, is_about_position};
use crate::analysis::{Body, Plan, versioning, whole};
use crate::arena::LARGEST_VECTOR_ARRAYS;
use crate::gang::Gang;
use crate::primitive::Primitive;

/// The interleave counts and rows that are tried, from small to large.
const UNROLL_FACTORS: [(u32, u32); 10] =
    [(2, 1), (1, 2), (4, 1), (2, 2), (1, 4), (2, 4), (1, 8), (4, 4), (2, 8), (1, 16)];
/// Instructions times the unroll factor. More take too long to compile, and no longer fit the processor's cache of
/// decoded code.
const LARGEST_GANG_CODE: usize = 3000;
/// A second copy of this much costs less than a loop around a smaller one.
const SHORT_GANG_CODE: usize = 160;
/// The model is rough, so a larger gang wins only if it takes less than this share of the time.
const UNROLLING_MARGIN: f64 = 0.93;
/// The same for half as many lanes.
const HALVING_MARGIN: f64 = 0.72;
/// Halving stops at the smallest vector register.
const FEWEST_LANES: u32 = 4;
/// The slowdown of gangs that need masks because they do not divide the group.
const MASKING_PENALTY: f64 = 1.3;
/// The slowdown of lanes along dimension 1 or 2. Neighbouring tiles share cache lines along dimension 0, which the
/// model does not see.
const CROSS_ROW_PENALTY: f64 = 1.3;
/// Within this range of estimated speed-ups from vectors, real data may turn the result round.
const DOUBTFUL_SPEEDUPS: Range<f64> = 0.3..5.0;
/// In instructions. A longer kernel gets a second form only if that is probably the faster.
const LARGEST_AUTOTUNED: usize = 1500;
/// The same for a vector form that is probably the slower.
const LARGEST_LONG_SHOT: usize = 250;
/// Groups too small for a vector are how programs for CPUs ask for threads. Their work-items each have data of their
/// own, and vectors are worth trying only from this estimated speed-up on.
const LEAST_SPEEDUP_OF_THREADS: f64 = 2.5;
/// A gang that keeps the program's vectors whole fills this many registers with the longest.
const WHOLE_REGISTERS: u32 = 4;
/// The long side of a block, in work-items. It is a multiple of every gang's extent.
const LONG_SIDE: u32 = 128;
/// The same where it follows a row of memory, which the processor prefetches only after several lines.
const LONG_ROW: u32 = 1024;
/// An index that is scaled by this many bytes probably chooses a row of an image.
const IMAGE_ROW_BYTES: u64 = 1024;

pub struct Choice {
    pub gang: Gang,
    pub reason: &'static str,
    /// Whether a scalar form goes with the gang.
    pub forms: Forms,
}

impl Choice {
    pub fn certain(gang: Gang, reason: &'static str) -> Self {
        Self { gang, reason, forms: Forms::Vector }
    }
}

/// The plan that most gangs will follow: that of the fast version, if there is one.
pub fn usual_plan(body: &Body, gang: Gang) -> Plan {
    let general = Plan::new(body, gang, &Shapes::default());
    let assumed = versioning::find(body, &general, false).shapes;
    if assumed.0.is_empty() { general } else { Plan::new(body, gang, &assumed) }
}

/// The factor by which gangs that stick out of a group slow it down.
fn waste(gang: Gang, options: &Options) -> f64 {
    let mut factor = 1.0;
    for (extent, size) in gang.extent().into_iter().zip(options.likely_sizes) {
        if size % extent != 0 {
            factor *= MASKING_PENALTY * f64::from(size.next_multiple_of(extent)) / f64::from(size);
        }
    }
    factor
}

/// One vector along the first of the dimensions, as long as the group allows.
fn along(dimensions: [usize; 3], options: &Options) -> Gang {
    let lanes = options.target.lanes.min(options.likely_sizes[dimensions[0]].next_power_of_two());
    Gang { dimensions, ..Gang::vector(lanes) }
}

/// Why the kernel gets the scalar form, and keeps its own vectors, if that is clear from the start.
pub fn scalar_reason(item: Value, options: &Options) -> Option<&'static str> {
    if options.scalar_reason.is_some() || options.width.is_some() {
        options.scalar_reason
    } else if options.likely_sizes == [1; 3] {
        Some("a group has one work-item")
    } else if options.may_be_few && pipeline::allows("keep-threads-scalar") && fills_registers_in_loop(item, options) {
        Some("its groups are small, and its own vectors fill the registers")
    } else {
        None
    }
}

fn fills_registers_in_loop(item: Value, options: &Options) -> bool {
    let body = Body::new(item, &options.small);
    let fills = |at: Value| at.ty().is_vector() && at.ty().bits() >= options.target.vector_bits();
    body.cfg.instructions().any(|at| fills(at) && body.cfg.loop_of(at).is_some())
}

/// The gang for a kernel that is faster with its own vectors [kept whole](whole).
pub fn keeping_vectors(item: Value, options: &Options) -> Option<Choice> {
    if !options.is_full_tier() || !pipeline::allows("whole-vectors") {
        return None;
    }
    let instructions = item.instructions();
    let is_in_the_way = |&at: &Value| at.is(Opcode::LLVMAlloca) || Primitive::of(at).is_some_and(|it| !it.is_pure());
    let longest = instructions.iter().filter_map(|&at| Some(whole::vector_of(at)?.ty().bits())).max()?;
    let split = along([0, 1, 2], options);
    let filling = (WHOLE_REGISTERS * options.target.vector_bits() / longest.next_power_of_two()).max(2);
    let lanes = options.width.unwrap_or(filling).min(split.lanes);
    if lanes == 1 || instructions.iter().any(is_in_the_way) {
        return None;
    }
    let (body, gang) = (Body::new(item, &options.small), Gang { lanes, keeps_vectors: true, ..split });
    // Components would not fill a register at such a width.
    let is_narrow = options.width.is_some_and(|width| width < options.target.lanes);
    if !is_narrow && !whole::pays(&body, &usual_plan(&body, gang), split.lanes) {
        return None;
    }
    Some(Choice::certain(gang, "its own vectors stay whole, as they lie in memory"))
}

/// One vector, or a single work-item. `array_bytes` are private to each work-item.
pub fn lanes(item: Value, array_bytes: u64, options: &Options) -> Choice {
    let target = &options.target;
    if let Some(width) = options.width {
        return Choice::certain(Gang::vector(width.min(target.lanes)), "the width is forced");
    }
    if array_bytes > LARGEST_VECTOR_ARRAYS {
        return Choice::certain(Gang::SINGLE, "the private arrays are large");
    }
    if !options.is_full_tier() {
        return Choice::certain(along([0, 1, 2], options), "this version is made quickly");
    }
    let body = Body::new(item, &options.small);
    let candidates = [[0, 1, 2], [1, 0, 2], [2, 0, 1]].map(|dimensions| along(dimensions, options));
    let plans: Vec<_> =
        candidates.into_iter().filter(|gang| gang.lanes > 1).map(|gang| usual_plan(&body, gang)).collect();
    let cycles =
        |plan: &Plan| Model::new(&body, target, &plan.shapes).cycles(plan, plan.gang) * waste(plan.gang, options);
    let (mut best, mut least) = (plans[0].gang, cycles(&plans[0]));
    for plan in &plans[1..] {
        let own = CROSS_ROW_PENALTY * cycles(plan);
        if own < least {
            (best, least) = (plan.gang, own);
        }
    }
    // Fewer lanes may all agree on an index, and need only one register for a value of 64 bits.
    let half = Gang { lanes: best.lanes / 2, ..best };
    if best.lanes == target.lanes && half.lanes >= FEWEST_LANES {
        let own = cycles(&usual_plan(&body, half));
        if own < HALVING_MARGIN * least {
            (best, least) = (half, own);
        }
    }

    let scalar = Plan::new(&body, Gang::SINGLE, &Shapes::default());
    let speedup = Model::new(&body, target, &plans[0].shapes).cycles(&scalar, Gang::SINGLE) / least;
    pipeline::dump_text("speedup", || format!("{speedup:.2} for {} instructions\n", body.size()));
    if speedup < least_speedup(&body, options) {
        return Choice::certain(Gang::SINGLE, "vectors would spend their time gathering or waiting");
    }
    let forms = forms(&body, &plans[0], speedup, options);
    Choice { gang: best, reason: "neighbours along it suit the memory best", forms }
}

/// The estimated speed-up below which no vector form is made.
fn least_speedup(body: &Body, options: &Options) -> f64 {
    if counts_on_lockstep(body) {
        0.0
    } else if may_be_threads(body, options) && pipeline::allows("keep-threads-scalar") {
        LEAST_SPEEDUP_OF_THREADS
    } else if body.size() > LARGEST_LONG_SHOT {
        1.0
    } else {
        DOUBTFUL_SPEEDUPS.start
    }
}

/// Whether a launch may have just a few work-items, each with loops of its own.
fn may_be_threads(body: &Body, options: &Options) -> bool {
    options.may_be_few && !body.cfg.loops.is_empty()
}

/// Programs from GPUs use volatile memory to count on lanes running in step. Their results must not come and go.
pub fn counts_on_lockstep(body: &Body) -> bool {
    body.cfg.instructions().any(|at| at.is(Opcode::LLVMStore) && at.is_volatile())
}

/// The gang for the work-items that a region's fast version leaves over. They are few, so short code matters more than
/// speed. Only a loop has latency to hide.
pub fn remainder(body: &Body, gang: Gang) -> Gang {
    let is_short = body.cfg.instructions().count() * gang.unroll_factor() <= SHORT_GANG_CODE;
    if is_short || counts_on_lockstep(body) || !pipeline::allows("short-remainder") {
        return gang;
    }
    let interleave_count = if body.cfg.loops.is_empty() { 1 } else { gang.interleave_count.min(2) };
    Gang { interleave_count, rows: 1, ..gang }
}

/// `speedup` is what the model expects of the vector form.
fn forms(body: &Body, plan: &Plan, speedup: f64, options: &Options) -> Forms {
    let may_be_few = may_be_threads(body, options);
    if counts_on_lockstep(body) {
        Forms::Vector
    } else if speedup < 1.0 {
        Forms::Both { first: Form::Scalar }
    } else if body.size() >= LARGEST_AUTOTUNED {
        Forms::Vector
    } else if speedup < DOUBTFUL_SPEEDUPS.end && (may_be_few || depends_on_data(body, plan)) {
        Forms::Both { first: Form::Vector }
    } else if may_be_few {
        Forms::ByTileSize
    } else {
        Forms::Vector
    }
}

/// Whether the speed of vector code hangs on what the model cannot know: how lanes diverge, and what memory they hit.
fn depends_on_data(body: &Body, plan: &Plan) -> bool {
    let is_irregular =
        |access_group: &AccessGroup| !matches!(access_group.pattern, Pattern::Uniform | Pattern::Strided(-2..=2));
    let diverges = |(number, _)| {
        let condition = body.cfg.condition(number).filter(|_| body.cfg.nodes[number].loop_id.is_some());
        condition.is_some_and(|condition| !is_about_position(condition, &|value| plan.shapes.stride(value)))
    };
    let updates_by_lane =
        |at: Value| at.is(Opcode::LLVMAtomicRMW) && plan.shapes.stride(at.operand(0)) == Stride::Varying;
    plan.accesses.groups.values().any(is_irregular)
        || body.cfg.blocks().any(diverges)
        || body.cfg.instructions().any(updates_by_lane)
}

/// Cache blocking: the sides of the block of gangs that should run together, in a kernel that cannot tell which
/// work-group it is in.
///
/// Such a kernel's gangs walk whole rows of the range, whatever the local size, so the block is one gang. It is tall
/// where that walk would keep meeting new lines of memory: if the kernel warps an image, has its lanes along another
/// dimension, or reads the same column in every row, as a product of matrices does.
pub fn block(body: &Body, plan: &Plan, options: &Options) -> [u32; 3] {
    let mut sides = plan.gang.extent();
    if !pipeline::allows("cache-blocking") {
        return sides;
    }
    let scattered = || plan.accesses.groups.values().filter(|access_group| access_group.pattern == Pattern::Scattered);
    let chooses_row = |&(term, scale): &(Value, i64)| {
        scale.unsigned_abs() >= IMAGE_ROW_BYTES && plan.shapes.stride(term) == Stride::Varying
    };
    let is_warped = options.likely_sizes[1] > 1
        && scattered().any(|access_group| access_group.address.terms.iter().any(chooses_row));
    // The gangs below find such a column in the cache, unless all its lines fall into one set.
    let way_bytes = i64::from(options.target.cache_sets) * LINE_BYTES;
    let walks_shared_column = |access_group: &AccessGroup| {
        let walks =
            |loop_id| body.address_step(loop_id, &access_group.address).is_none_or(|step| step % way_bytes != 0);
        let is_shared = matches!(access_group.pattern, Pattern::Strided(_)) && !access_group.shape.per_row;
        is_shared && body.cfg.loop_of(access_group.members[0].0).is_some_and(walks)
    };
    let dimension = plan.gang.dimensions[0];
    if dimension == 0 {
        if is_warped || (sides[1] > 1 && plan.accesses.groups.values().any(walks_shared_column)) {
            sides[1] = LONG_SIDE;
        }
    } else if scattered().next().is_none() {
        sides[dimension] = if dimension == 1 { LONG_ROW } else { LONG_SIDE };
    }
    sides
}

/// The gang for one region: how many of the kernel's vectors it runs at once, side by side and in rows.
pub fn unroll_and_jam(body: &Body, vector: Gang, options: &Options) -> Gang {
    if let Some(width) = options.width {
        return Gang { interleave_count: width / vector.lanes, ..vector };
    }
    let may_unroll = options.is_full_tier() && vector.lanes > 1 && 2 * body.size() <= LARGEST_GANG_CODE;
    if !may_unroll || !pipeline::allows("unroll-and-jam") {
        return vector;
    }
    let mut plans = vec![usual_plan(body, vector)];
    let shapes = plans[0].shapes.clone();
    let model = Model::new(body, &options.target, &shapes);
    let (mut best, mut least) = (vector, model.cycles(&plans[0], vector) * waste(vector, options));
    let mut estimates = vec![(best, least)];
    for (interleave_count, rows) in UNROLL_FACTORS {
        let gang = Gang { interleave_count, rows, ..vector };
        let fits =
            gang.extent().iter().zip(options.likely_sizes).all(|(&extent, size)| extent <= size.next_power_of_two());
        if !fits || gang.unroll_factor() * body.size() > LARGEST_GANG_CODE {
            continue;
        }
        // One plan serves all gangs that differ only in how many rows they have.
        let is_like =
            |plan: &Plan| plan.gang.interleave_count == interleave_count && (plan.gang.rows > 1) == (rows > 1);
        let index = plans.iter().position(is_like).unwrap_or(plans.len());
        if index == plans.len() {
            plans.push(usual_plan(body, gang));
        }
        let cycles = model.cycles(&plans[index], gang) * waste(gang, options);
        estimates.push((gang, cycles));
        if cycles < UNROLLING_MARGIN * least {
            (best, least) = (gang, cycles);
        }
    }
    pipeline::dump_text("cycles", || estimates.iter().map(|(gang, cycles)| format!("{cycles:.2}: {gang}\n")).collect());
    best
}
