//! Chooses the shape of the gangs: the lanes for the whole kernel, and then the parts for each region.

use std::ops::Range;

use ferrocl_llvm::{Opcode, Value};

use crate::Options;
use crate::analysis::access::{AccessGroup, Pattern};
use crate::analysis::cost::Model;
use crate::analysis::shape::Shapes;
use crate::analysis::stride::{Stride, is_about_position};
use crate::analysis::{Body, Plan, versioning, whole};
use crate::arena::LARGEST_VECTOR_ARRAYS;
use crate::gang::Gang;
use crate::primitive::Primitive;

/// Columns and rows, from small to large.
const PARTS: [(u32, u32); 10] = [(2, 1), (1, 2), (4, 1), (2, 2), (1, 4), (2, 4), (1, 8), (4, 4), (2, 8), (1, 16)];
/// Instructions times parts. More take too long to compile, and no longer fit the processor's cache of decoded code.
const LARGEST_GANG_CODE: usize = 3000;
/// The model is rough, so the simpler shape stays unless the other is clearly better.
const MARGIN: f64 = 0.93;
const HALVING_MARGIN: f64 = 0.72;
/// Within this range of estimated gains from vectors, real data may turn the result round.
const DOUBT: Range<f64> = 0.3..5.0;
const LARGEST_RIVAL: usize = 1500;
/// A gang that keeps the program's vectors whole fills this many registers with the longest.
const WHOLE_REGISTERS: u32 = 4;
/// In work-items, and a multiple of every gang's extent.
const LONG_SIDE: u32 = 128;
/// An index that counts in steps of this many bytes probably chooses a row of an image.
const IMAGE_ROW_BYTES: u64 = 1024;
/// Lines that lie a multiple of this apart push each other out of the cache.
const CROWDED_STRIDE: i64 = 4096;

/// The plan that most gangs will follow.
pub fn usual_plan(body: &Body, gang: Gang) -> Plan {
    let general = Plan::new(body, gang, &Shapes::default());
    let assumed = versioning::find(body, &general, false).shapes;
    if assumed.0.is_empty() { general } else { Plan::new(body, gang, &assumed) }
}

/// The factor by which gangs that stick out of a group slow it down.
fn waste(gang: Gang, options: &Options) -> f64 {
    let for_dimension = |(extent, size): (u32, u32)| match size % extent {
        0 => 1.0,
        _ => 1.3 * f64::from(size.next_multiple_of(extent)) / f64::from(size),
    };
    gang.extent().into_iter().zip(options.likely_sizes).map(for_dimension).product()
}

fn along(dimensions: [usize; 3], options: &Options) -> Gang {
    let lanes = options.target.lanes.min(options.likely_sizes[dimensions[0]].next_power_of_two());
    Gang { dimensions, ..Gang::vector(lanes) }
}

/// Why each work-item runs by itself, on the program's own vectors, if that is clear from the start.
pub fn alone(options: &Options) -> Option<&'static str> {
    let is_lonely = options.width.is_none() && options.likely_sizes == [1; 3];
    options.scalar_reason.or(is_lonely.then_some("a group has one work-item"))
}

/// A gang for a kernel that is faster with its own vectors kept whole.
pub fn keeping_vectors(item: Value, options: &Options) -> Option<Gang> {
    let instructions = options.is_full_tier().then(|| item.instructions())?;
    let is_in_the_way = |&at: &Value| at.is(Opcode::LLVMAlloca) || Primitive::of(at).is_some_and(|it| !it.is_pure());
    let longest = instructions.iter().filter_map(|&at| Some(whole::vector_of(at)?.ty().bits())).max()?;
    let split = along([0, 1, 2], options);
    let filling = (WHOLE_REGISTERS * 32 * options.target.lanes / longest.next_power_of_two()).max(2);
    let lanes = options.width.unwrap_or(filling).min(split.lanes);
    if lanes == 1 || instructions.iter().any(is_in_the_way) {
        return None;
    }
    let (body, gang) = (Body::new(item, &options.small), Gang { lanes, keeps_vectors: true, ..split });
    // Components would not fill a register at such a width.
    let is_narrow = options.width.is_some_and(|width| width < options.target.lanes);
    (is_narrow || whole::pays(&body, &usual_plan(&body, gang), split.lanes)).then_some(gang)
}

pub struct Choice {
    pub gang: Gang,
    pub reason: &'static str,
    /// Present if work-items might run faster alone, and true if they probably do.
    pub rival: Option<bool>,
}

impl Choice {
    pub fn certain(gang: Gang, reason: &'static str) -> Self {
        Self { gang, reason, rival: None }
    }
}

/// One vector, or a single work-item. `array_bytes` are private to each work-item.
pub fn lanes(body: impl FnOnce() -> Body, array_bytes: u64, options: &Options) -> Choice {
    let first = along([0, 1, 2], options);
    match options.width {
        Some(width) => return Choice::certain(Gang::vector(width.min(options.target.lanes)), "the width is forced"),
        None if array_bytes > LARGEST_VECTOR_ARRAYS => {
            return Choice::certain(Gang::SINGLE, "the private arrays are large");
        }
        None if !options.is_full_tier() => return Choice::certain(first, "this version is made quickly"),
        None => {}
    }
    let body = body();
    let candidates = [[0, 1, 2], [1, 0, 2], [2, 0, 1]].map(|dimensions| along(dimensions, options));
    let plans: Vec<_> =
        candidates.into_iter().filter(|gang| gang.lanes > 1).map(|gang| usual_plan(&body, gang)).collect();
    let cycles = |plan: &Plan| {
        Model::new(&body, &options.target, &plan.shapes).cycles(plan, plan.gang) * waste(plan.gang, options)
    };
    let (mut best, mut least) = ((plans[0].gang, "neighbours along it suit the memory best"), cycles(&plans[0]));
    for plan in &plans[1..] {
        // Neighbouring tiles share cache lines along dimension 0, which the model does not see.
        let own = 1.3 * cycles(plan);
        if own < least {
            (best.0, least) = (plan.gang, own);
        }
    }
    // Fewer lanes may all agree on an index, and need only one register for a value of 64 bits.
    let half = Gang { lanes: best.0.lanes / 2, ..best.0 };
    if best.0.lanes == options.target.lanes && half.lanes >= 4 {
        let own = cycles(&usual_plan(&body, half));
        if own < HALVING_MARGIN * least {
            (best.0, least) = (half, own);
        }
    }
    let alone = Plan::new(&body, Gang::SINGLE, &Shapes::default());
    let gain = Model::new(&body, &options.target, &plans[0].shapes).cycles(&alone, Gang::SINGLE) / least;
    if gain < DOUBT.start {
        return Choice::certain(Gang::SINGLE, "vectors would spend their time gathering or waiting");
    }
    // Programs from GPUs use volatile memory to count on lanes running in step. Their results must not come and go.
    let is_steady = body.cfg.instructions().any(|at| at.is(Opcode::LLVMStore) && at.is_volatile());
    let is_open =
        (gain < DOUBT.end && depends_on_data(&body, &plans[0])) || (options.may_be_few && !body.cfg.loops.is_empty());
    let is_doubtful = gain < 1.0 || (is_open && body.size() < LARGEST_RIVAL);
    Choice { gang: best.0, reason: best.1, rival: (is_doubtful && !is_steady).then_some(gain < 1.0) }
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

/// One gang, unless running along dimension 0 would keep meeting new lines of memory.
pub fn block(body: &Body, plan: &Plan, options: &Options) -> [u32; 3] {
    let scattered = || plan.accesses.groups.values().filter(|access_group| access_group.pattern == Pattern::Scattered);
    let chooses_row = |&(term, scale): &(Value, i64)| {
        scale.unsigned_abs() >= IMAGE_ROW_BYTES && plan.shapes.stride(term) == Stride::Varying
    };
    let is_warped = options.likely_sizes[1] > 1
        && scattered().any(|access_group| access_group.address.terms.iter().any(chooses_row));
    // The gangs below find such a column in the cache, as in a product of matrices.
    let walks_shared_column = |access_group: &AccessGroup| {
        let walks = |loop_id| {
            body.address_step(loop_id, &access_group.address).is_none_or(|stride| stride % CROWDED_STRIDE != 0)
        };
        let is_shared = matches!(access_group.pattern, Pattern::Strided(_)) && !access_group.shape.per_row;
        is_shared && body.cfg.loop_of(access_group.members[0].0).is_some_and(walks)
    };
    let mut sides = plan.gang.extent();
    match plan.gang.dimensions[0] {
        0 if is_warped => sides[1] = LONG_SIDE,
        0 if sides[1] > 1 && plan.accesses.groups.values().any(walks_shared_column) => sides[1] = LONG_SIDE,
        dimension @ 1.. if scattered().next().is_none() => sides[dimension] = LONG_SIDE,
        _ => {}
    }
    sides
}

/// How many of the kernel's vectors a region runs at once.
pub fn parts(body: &Body, vector: Gang, options: &Options) -> Gang {
    if let Some(width) = options.width {
        return Gang { interleave_count: width / vector.lanes, ..vector };
    }
    if !options.is_full_tier() || vector.lanes == 1 || 2 * body.size() > LARGEST_GANG_CODE {
        return vector;
    }
    let mut plans = vec![usual_plan(body, vector)];
    let shapes = plans[0].shapes.clone();
    let model = Model::new(body, &options.target, &shapes);
    let (mut best, mut least) = (vector, model.cycles(&plans[0], vector) * waste(vector, options));
    for (columns, rows) in PARTS {
        let gang = Gang { interleave_count: columns, rows, ..vector };
        let fits =
            gang.extent().iter().zip(options.likely_sizes).all(|(&extent, size)| extent <= size.next_power_of_two());
        if !fits || gang.unroll_factor() * body.size() > LARGEST_GANG_CODE {
            continue;
        }
        let is_like = |plan: &Plan| plan.gang.interleave_count == columns && (plan.gang.rows > 1) == (rows > 1);
        let index = plans.iter().position(is_like).unwrap_or_else(|| {
            plans.push(usual_plan(body, gang));
            plans.len() - 1
        });
        let cycles = model.cycles(&plans[index], gang) * waste(gang, options);
        if cycles < MARGIN * least {
            (best, least) = (gang, cycles);
        }
    }
    best
}
