//! The work-group vectorizer: the code of one work-item in, vector code for a whole group out.
//!
//! The *item function* is flat and returns nothing. Its parameters are the same for the whole group, and start with
//! the group's three sizes as 32-bit integers, the address of the arena, and the work-items of the whole launch as a
//! 64-bit integer. It finds its position, and meets other work-items, through [`primitive`]s.
//! The group function takes the same parameters.

mod analysis;
pub mod applied;
mod arena;
mod choice;
mod edit;
mod gang;
mod group;
pub mod primitive;
mod regions;
mod remarks;
mod scalar;
pub mod target;
mod tile;
mod widen;

use ferrocl_abi::code::{Remark, Tier};
use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Machine, Opcode, Place, Value};

use self::analysis::Body;
pub use self::analysis::address::object_of;
pub use self::analysis::alignment::Placement;
pub use self::analysis::effect::{base_name, intrinsic_name};
pub use self::analysis::provenance::{self, Reach};
pub use self::arena::stack_bytes;
use self::arena::{Arena, LARGEST_VECTOR_ARRAYS, SPARE_BYTES, Slots};
use self::choice::Choice;
use self::gang::Gang;
use self::group::compaction::Compaction;
use self::group::gang_loop::GangLoop;
use self::primitive::Primitive;
use self::target::CpuTarget;
use self::widen::Library;

/// The parameter that points to private memory, aligned to 128 bytes.
pub const ARENA: u32 = 3;
const LAUNCH_ITEMS: u32 = 4;
/// In a group or a tile.
pub const MOST_ITEMS: u32 = 1 << 20;
/// The address space of memory that only the group's own thread sees.
const LOCAL_SPACE: u32 = 3;
const GLOBAL_SPACE: u32 = 1;

/// Worth running again once barriers no longer stand in the way.
const REGION_PASSES: &str = "simplifycfg,early-cse<memssa>,loop-mssa(licm<allowspeculation>),instsimplify,adce";

#[derive(Clone)]
pub struct Options {
    pub target: CpuTarget,
    /// The quick tier skips the cost model and all that only makes the code faster.
    pub tier: Tier,
    /// Forces the work-items of a gang.
    pub width: Option<u32>,
    /// A reason to run one work-item at a time. Its function may then call others, which use no primitive.
    pub scalar_reason: Option<&'static str>,
    pub sub_group_size: u32,
    /// Those of the group's sizes that are certain.
    pub sizes: [Option<u32>; 3],
    /// What the sizes probably are, or are multiples of.
    pub likely_sizes: [u32; 3],
    /// Whether a launch may have too few work-items to fill the lanes.
    pub may_be_few: bool,
    /// The parameters that point into objects of less than [`NARROW_LIMIT`](ferrocl_abi::code::NARROW_LIMIT) bytes.
    pub small: Vec<u32>,
    /// The parameters whose memory the group reaches through nothing else, and no other group writes meanwhile.
    pub unaliased: Vec<u32>,
}

impl Options {
    fn is_full_tier(&self) -> bool {
        self.tier == Tier::Full
    }
}

pub struct Vectorized {
    pub function: Value,
    /// The arena takes these, and the next for each work-item, with their number rounded up to a multiple of the third.
    pub arena_bytes: u64,
    pub arena_bytes_per_item: u64,
    pub item_multiple: u32,
    /// The sides of a block of gangs that had best run together, where groups do not matter.
    pub block: [u32; 3],
    /// Whether work-items run one at a time, so that LLVM's own vectorizers have work to do.
    pub is_scalar: bool,
    /// Present if work-items might run faster [one at a time](Options::scalar_reason), and true if they probably do.
    pub rival: Option<bool>,
    pub remarks: Vec<Remark>,
}

/// Whether a work-item may wait for another of its group, other than at a barrier.
pub fn may_wait(item: Value) -> bool {
    !scalar::waits::find(item).is_empty()
}

/// A function that takes a vector for each parameter of `scalar` and then a mask, and gives a struct of one vector.
/// There is none unless `scalar` only computes.
pub fn vector_form(scalar: Value, lanes: u32, target: &CpuTarget) -> Option<Value> {
    Library::new(*target, false).vector_form(scalar, lanes)
}

/// Spoils `item`, and leaves unused functions in its module.
pub fn vectorize(item: Value, machine: &Machine, mut options: Options) -> Vectorized {
    let mut arena = Arena::new(item.parameter(ARENA));
    options.small.extend(arena.is_small.then_some(ARENA));
    options.unaliased.push(ARENA);
    let has_sub_groups = item.instructions().into_iter().filter_map(Primitive::of).any(Primitive::needs_sub_groups);
    let shape = options.sizes;
    let is_straightened = has_sub_groups && make_one_row(item, &mut options);
    let alone = choice::alone(&options).filter(|_| !has_sub_groups);
    // Everything below follows definitions to their uses, which is safe only where control can reach.
    item.optimize("unreachableblockelim");
    let whole = (alone.is_none() && !has_sub_groups).then(|| choice::keeping_vectors(item, &options)).flatten();
    simplify(item, machine, &mut arena, &options, alone.is_some(), whole.is_some());

    let Choice { gang: vector, reason, rival } = match (alone, whole) {
        (Some(reason), _) => Choice::certain(Gang::SINGLE, reason),
        (_, Some(gang)) => Choice::certain(gang, "its own vectors stay whole, as they lie in memory"),
        _ if has_sub_groups => Choice::certain(Gang::vector(options.sub_group_size), "a gang is a sub-group"),
        _ => choice::lanes(|| Body::new(item, &options.small), arena.bytes, &options),
    };
    let is_scalar = vector.lanes == 1 && options.width.is_none();
    // Padding would multiply large arrays. Their gangs are single work-items or whole sub-groups, which need none.
    let is_tight = arena.bytes > LARGEST_VECTOR_ARRAYS && (has_sub_groups || is_scalar);
    let slots = if is_tight { Slots { multiple: vector.lanes, extra: 0 } } else { Slots::PADDED };
    let is_traced = provenance::traces_pointers(item, Reach::AllMemory);
    let has_fences = item.instructions().iter().any(|at| at.is(Opcode::LLVMFence));
    let regions = regions::split(item, vector, &mut arena);
    // A pointer from an earlier region no longer shows which parameter it came from.
    let knows_origins = regions.all.len() == 1 || (is_traced && !regions.state.keeps_pointers());
    let plan = |region: &regions::Region| {
        if knows_origins {
            mark_unaliased(region.function, &options);
        }
        // The lanes of a sub-group see each other's stores, which the optimizer would not expect.
        if options.is_full_tier() && regions.all.len() > 1 && !has_sub_groups {
            machine.optimize_function(region.function, REGION_PASSES);
        }
        let mut body = Body::new(region.function, &options.small);
        if region.entries > regions::FEW_YIELDS && !has_sub_groups {
            return GangLoop::new(body, Gang { lanes: 1, interleave_count: 1, ..vector }, &options);
        }
        let may_walk = options.is_full_tier()
            && vector.lanes > 1
            && !has_sub_groups
            && whole.is_none()
            && !body.cfg.loops.is_empty();
        if may_walk && scalar::unroll::for_walks(&body, &choice::usual_plan(&body, vector), machine) {
            body = Body::new(region.function, &options.small);
        }
        let gang = if has_sub_groups { vector } else { choice::parts(&body, vector, &options) };
        let mut gang_loop = GangLoop::new(body, gang, &options);
        if options.is_full_tier() && regions.all.len() > 1 && !has_sub_groups {
            gang_loop.tile = tile::write(&gang_loop.body, gang_loop.usual(), slots, &options, machine);
        }
        if options.is_full_tier() && is_scalar && regions.all.len() == 1 {
            gang_loop.compaction = Compaction::new(region.function, &options);
        }
        gang_loop
    };
    let gang_loops: Vec<_> = regions.all.iter().map(plan).collect();
    gang_loops.iter().for_each(GangLoop::record_optimizations);
    applied::record_each(item.module(), &[(Optimization::BarrierRegions, gang_loops.len() > 1)]);

    let function = group::write(
        item,
        &regions,
        &gang_loops,
        &Library::new(options.target, has_fences),
        slots,
        |builder, parameters| {
            let [x, y, z] = sizes(parameters, shape);
            let one = builder.context().i32(1);
            if is_straightened { [builder.mul(builder.mul(x, y), z), one, one] } else { [x, y, z] }
        },
    );
    mark_unaliased(function, &options);
    let first = gang_loops[0].usual().gang;
    let (fixed_slots, arena_bytes_per_item) =
        if gang_loops.len() > 1 { (slots.extra, arena.bytes) } else { (first.items(), 0) };
    let reason = if rival.is_some() { "unless timing shows that work-items run faster one at a time" } else { reason };
    let remarks = remarks::collect(&regions.all, &gang_loops, reason);
    Vectorized {
        function,
        arena_bytes: SPARE_BYTES + u64::from(fixed_slots) * arena.bytes,
        arena_bytes_per_item,
        item_multiple: slots.multiple,
        block: choice::block(&gang_loops[0].body, gang_loops[0].usual(), &options),
        is_scalar,
        rival,
        remarks,
    }
}

fn sizes(parameters: &[Value], known: [Option<u32>; 3]) -> [Value; 3] {
    [0, 1, 2].map(|at| known[at].map_or(parameters[at], |size| parameters[at].ty().constant(size.into())))
}

/// Tells whether that was needed to make each sub-group a run along dimension 0.
fn make_one_row(item: Value, options: &mut Options) -> bool {
    let [x, y, z] = options.sizes;
    if x.is_some_and(|x| x % options.sub_group_size == 0) || (y, z) == (Some(1), Some(1)) {
        return false;
    }
    scalar::linear::straighten(item, sizes(&item.parameters(), options.sizes));
    options.sizes = [options.sizes.into_iter().product(), Some(1), Some(1)];
    true
}

fn simplify(
    item: Value,
    machine: &Machine,
    arena: &mut Arena,
    options: &Options,
    is_scalar_form: bool,
    keeps_vectors: bool,
) {
    if options.is_full_tier() {
        scalar::unroll::for_arrays(item, machine);
    }
    if !is_scalar_form || scalar::flatten::only_packs_scalars(item) {
        if !keeps_vectors {
            scalar::flatten::flatten(item, machine);
        }
        scalar::blocks::expand(item);
    }
    scalar::private::lay_out(item, arena, is_scalar_form);
    let small: Vec<_> = options.small.iter().map(|&index| item.parameter(index)).collect();
    scalar::offsets::choose_offsets(item, &small);
    item.optimize("early-cse,adce");
    scalar::waits::insert_yields(item);
}

fn mark_unaliased(function: Value, options: &Options) {
    options.unaliased.iter().for_each(|&index| function.add_attribute(Place::Parameter(index), "noalias", 0));
}
