//! The phases of [`vectorize`](crate::vectorize), in their order. Each says what it expects and what it leaves.

use ferrocl_abi::code::Forms;
use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Builder, Machine, Opcode, Place, Value, pipeline};

use crate::analysis::provenance::{self, Reach};
use crate::analysis::{self, Body};
use crate::arena::{Arena, LARGEST_VECTOR_ARRAYS, SPARE_BYTES, Slots};
use crate::choice::{self, Choice};
use crate::gang::Gang;
use crate::group::clipping::Clipping;
use crate::group::compaction::Compaction;
use crate::group::gang_loop::GangLoop;
use crate::primitive::Primitive;
use crate::regions::{self, FEW_YIELDS, Region, Regions};
use crate::remarks::Names;
use crate::widen::Library;
use crate::{ARENA, Options, Vectorized, applied, group, remarks, scalar, tile};

/// LLVM's passes that are worth running again once barriers no longer stand in the way.
const REGION_PASSES: &str = "simplifycfg,early-cse<memssa>,loop-mssa(licm<allowspeculation>),instsimplify,adce";

pub struct Vectorizer<'a> {
    item: Value,
    machine: &'a Machine,
    options: Options,
    arena: Arena,
    names: Option<Names>,
    /// Whether the kernel calls sub-group functions. A gang must then be exactly one sub-group.
    has_sub_groups: bool,
    /// The group's certain sizes as the launch has them. Those in `options` change if the ids are linearized.
    launch_sizes: [Option<u32>; 3],
    has_linear_ids: bool,
}

/// The regions, and what had to be learnt of the whole function before it was split.
pub struct Split {
    regions: Regions,
    slots: Slots,
    /// Whether each pointer in a region still shows which parameter it came from.
    knows_origins: bool,
    has_fences: bool,
    /// The parameters that any region loads from.
    inputs: Vec<u32>,
}

impl<'a> Vectorizer<'a> {
    pub fn new(item: Value, machine: &'a Machine, mut options: Options) -> Self {
        let arena = Arena::new(item.parameter(ARENA));
        if arena.is_small {
            options.small.push(ARENA);
        }
        options.unaliased.push(ARENA);
        let has_sub_groups = item.instructions().into_iter().filter_map(Primitive::of).any(Primitive::needs_sub_groups);
        let names = options.names.take();
        Self {
            item,
            machine,
            arena,
            names,
            has_sub_groups,
            launch_sizes: options.sizes,
            has_linear_ids: false,
            options,
        }
    }

    /// Brings the item function into the form that the analyses understand, and gives the gang if that is settled
    /// without the cost model.
    ///
    /// Afterwards the function has no unreachable block and no `alloca`, and each loop that may wait yields. Unless the
    /// gang keeps them, it has no vectors.
    pub fn normalize(&mut self) -> Option<Choice> {
        let (item, machine, module) = (self.item, self.machine, self.item.module());
        if self.has_sub_groups {
            pipeline::run("linearize-ids", module, || self.linearize_ids());
        }
        // Everything below follows definitions to their uses, which is safe only where control can reach.
        item.optimize("unreachableblockelim");

        let options = &self.options;
        let scalar_reason = choice::scalar_reason(item, options).filter(|_| !self.has_sub_groups);
        let is_scalar_form = scalar_reason.is_some();
        let settled = if self.has_sub_groups {
            Some(Choice::certain(Gang::vector(options.sub_group_size), "a gang is a sub-group"))
        } else if let Some(reason) = scalar_reason {
            Some(Choice::certain(Gang::SINGLE, reason))
        } else {
            choice::keeping_vectors(item, options)
        };
        let keeps_vectors = settled.as_ref().is_some_and(|choice| choice.gang.keeps_vectors);

        if options.is_full_tier() {
            pipeline::run("unroll-array-loops", module, || scalar::unroll::for_arrays(item, machine));
        }
        if !is_scalar_form || (!options.is_debuggable && scalar::flatten::only_packs_scalars(item)) {
            if !keeps_vectors {
                pipeline::run("scalarize-vectors", module, || scalar::flatten::flatten(item, machine));
            }
            pipeline::run("expand-copies", module, || scalar::blocks::expand(item));
        }
        if let Some(names) = &mut self.names {
            names.add_private_arrays(item);
        }
        pipeline::run("lay-out-arrays", module, || scalar::private::lay_out(item, &mut self.arena, is_scalar_form));
        let small: Vec<_> = options.small.iter().map(|&index| item.parameter(index)).collect();
        pipeline::run("choose-offsets", module, || scalar::offsets::choose_offsets(item, &small));
        item.optimize(if options.is_debuggable { "adce" } else { "early-cse,adce" });
        pipeline::run("insert-yields", module, || scalar::waits::insert_yields(item));
        settled
    }

    /// Makes each sub-group a run along dimension 0, unless it is one already.
    fn linearize_ids(&mut self) {
        let [x, y, z] = self.options.sizes;
        if x.is_some_and(|x| x % self.options.sub_group_size == 0) || (y, z) == (Some(1), Some(1)) {
            return;
        }
        scalar::linear::linearize_ids(self.item, sizes(&self.item.parameters(), self.options.sizes));
        self.options.sizes = [self.options.sizes.into_iter().product(), Some(1), Some(1)];
        self.has_linear_ids = true;
    }

    /// Expects a normalized function. Gives a gang of one vector, whose lanes all the regions will share.
    pub fn choose_lanes(&self) -> Choice {
        if !pipeline::allows("choose-lanes") {
            return Choice::certain(Gang::SINGLE, "the choice of lanes is skipped");
        }
        choice::lanes(self.item, self.arena.bytes, &self.options)
    }

    /// Expects a normalized function. Afterwards no region holds a barrier or a yield, and the arena has its final
    /// size.
    pub fn split_regions(&mut self, vector: Gang) -> Split {
        let item = self.item;
        // Padding would multiply large arrays. Their gangs are single work-items or whole sub-groups, which need none.
        let is_tight = self.arena.bytes > LARGEST_VECTOR_ARRAYS && (self.has_sub_groups || self.is_scalar_form(vector));
        let slots = if is_tight { Slots { multiple: vector.lanes, extra: 0 } } else { Slots::PADDED };
        let is_traced = provenance::traces_pointers(item, Reach::AllMemory);
        let has_fences = item.instructions().iter().any(|at| at.is(Opcode::LLVMFence));
        let inputs = analysis::loaded_parameters(item);
        let regions = pipeline::run("split-regions", item.module(), || regions::split(item, vector, &mut self.arena))
            .unwrap_or_else(|| Regions::single(item));
        // A pointer that is restored from an earlier region no longer shows where it came from.
        let knows_origins = regions.all.len() == 1 || (is_traced && !regions.state.keeps_pointers());
        Split { regions, slots, knows_origins, has_fences, inputs }
    }

    /// Gives a loop over gangs for each region. The plans refer to the regions' instructions, so nothing may change
    /// those afterwards.
    pub fn plan_regions(&self, split: &Split, vector: Gang) -> Vec<GangLoop> {
        let gang_loops: Vec<_> = split.regions.all.iter().map(|region| self.plan(region, split, vector)).collect();
        for gang_loop in &gang_loops {
            gang_loop.record_optimizations();
            pipeline::dump_text("shapes", || gang_loop.usual().shapes.print(&gang_loop.body));
            pipeline::dump_text("plan", || gang_loop.usual().print(&gang_loop.body));
        }
        if gang_loops.len() > 1 {
            applied::record(self.item.module(), Optimization::BarrierRegions);
        }
        gang_loops
    }

    fn plan(&self, region: &Region, split: &Split, vector: Gang) -> GangLoop {
        let (options, machine, function) = (&self.options, self.machine, region.function);
        let (module, has_barriers) = (function.module(), split.regions.all.len() > 1);
        if split.knows_origins {
            self.mark_unaliased(function);
        }
        // The lanes of a sub-group see each other's stores, which an optimizer of scalar code would not expect.
        let optimizes = options.is_full_tier() && !self.has_sub_groups;
        if optimizes && has_barriers {
            pipeline::run("optimize-regions", module, || machine.optimize_function(function, REGION_PASSES));
            pipeline::run("schedule-saves", module, || regions::schedule::sink_to_saves(function, &options.target));
        }
        let mut body = Body::new(function, &options.small);
        if region.entries > FEW_YIELDS && !self.has_sub_groups {
            return GangLoop::new(body, Gang { lanes: 1, interleave_count: 1, ..vector }, options);
        }
        let settled =
            if optimizes { self.transform_loops(&mut body, vector) } else { self.has_sub_groups.then_some(vector) };
        body.note_inputs(&split.inputs);
        let gang = settled.unwrap_or_else(|| choice::unroll_and_jam(&body, vector, options));
        let mut gang_loop = GangLoop::new(body, gang, options);
        if optimizes && has_barriers {
            let write = || tile::write(&gang_loop.body, gang_loop.usual(), split.slots, options, machine);
            gang_loop.tile = pipeline::run("tile", module, write).flatten();
        }
        if options.is_full_tier() && self.is_scalar_form(vector) && !has_barriers {
            gang_loop.compaction = pipeline::run("compaction", module, || Compaction::new(function, options)).flatten();
        }
        if optimizes && gang_loop.compaction.is_none() && pipeline::allows("clip-gang-loops") {
            let state = has_barriers.then(|| function.parameter(self.item.parameters().len() as u32));
            gang_loop.clipping = Clipping::find(&gang_loop.body, state);
        }
        gang_loop
    }

    /// Reshapes a region's own loops for these lanes. Gives the gang, if that had to be settled on the way.
    fn transform_loops(&self, body: &mut Body, vector: Gang) -> Option<Gang> {
        let (options, function, mut settled) = (&self.options, body.function, None);
        let has_changed =
            |name, transform: &dyn Fn() -> bool| pipeline::run(name, function.module(), transform) == Some(true);
        let has_lanes = vector.lanes > 1 && !vector.keeps_vectors;
        if has_lanes && scalar::fission::may_apply(body, &options.target) {
            let plan = choice::usual_plan(body, vector);
            if has_changed("split-sums", &|| scalar::fission::split_sums(body, &plan, &options.target)) {
                *body = Body::new(function, &options.small);
            }
        }
        if let Some(nests) = scalar::jam::Nests::find(body) {
            // The cost model would weigh the loops for the last few iterations as much as the jammed ones.
            let gang = choice::unroll_and_jam(body, vector, options);
            if has_changed("jam-loops", &|| nests.jam(gang, &options.target)) {
                *body = Body::new(function, &options.small);
                settled = Some(gang);
            }
        }
        if has_lanes && !body.cfg.loops.is_empty() {
            let plan = choice::usual_plan(body, vector);
            if has_changed("unroll-row-loops", &|| scalar::unroll::for_walks(body, &plan, self.machine)) {
                *body = Body::new(function, &options.small);
            }
        }
        settled
    }

    /// Expects a plan for each region. Gives the group function, in which the only primitives left are the elementwise
    /// ones.
    pub fn widen(&self, split: &Split, gang_loops: &[GangLoop]) -> Value {
        let library = Library::new(self.options.target, split.has_fences);
        let group_sizes = |builder: &Builder, parameters: &[Value]| {
            let [x, y, z] = sizes(parameters, self.launch_sizes);
            let one = builder.context().i32(1);
            if self.has_linear_ids { [builder.mul(builder.mul(x, y), z), one, one] } else { [x, y, z] }
        };
        let write = || group::write(self.item, &split.regions, gang_loops, &library, split.slots, group_sizes);
        let function = pipeline::run("widen", self.item.module(), write).unwrap_or(self.item);
        self.mark_unaliased(function);
        function
    }

    /// What the caller must know in order to run the group function.
    pub fn summarize(&self, function: Value, choice: &Choice, split: &Split, gang_loops: &[GangLoop]) -> Vectorized {
        let first = &gang_loops[0];
        // Without barriers, one gang after another uses the same slots.
        let (fixed_slots, arena_bytes_per_item) =
            if gang_loops.len() > 1 { (split.slots.extra, self.arena.bytes) } else { (first.usual().gang.items(), 0) };
        let (forms, reason) = match choice.forms {
            Forms::Both { .. } => (choice.forms, "unless timing shows that work-items run faster one at a time"),
            Forms::ByTileSize => (choice.forms, "unless a launch has just a few work-items"),
            _ if self.is_scalar_form(choice.gang) => (Forms::Scalar, choice.reason),
            _ => (Forms::Vector, choice.reason),
        };
        Vectorized {
            function,
            arena_bytes: SPARE_BYTES + u64::from(fixed_slots) * self.arena.bytes,
            arena_bytes_per_item,
            item_multiple: split.slots.multiple,
            block: choice::block(&first.body, first.usual(), &self.options),
            forms,
            remarks: remarks::collect(
                &split.regions.all,
                gang_loops,
                self.names.as_ref().unwrap_or(&Names::default()),
                reason,
            ),
        }
    }

    /// A forced width of one is the reference for the vector code, and so is treated like vector code.
    fn is_scalar_form(&self, vector: Gang) -> bool {
        vector.lanes == 1 && self.options.width.is_none()
    }

    fn mark_unaliased(&self, function: Value) {
        for &index in &self.options.unaliased {
            function.add_attribute(Place::Parameter(index), "noalias", 0);
        }
    }
}

/// The group's sizes: constants where they are known, and parameters elsewhere.
fn sizes(parameters: &[Value], known: [Option<u32>; 3]) -> [Value; 3] {
    [0, 1, 2].map(|at| known[at].map_or(parameters[at], |size| parameters[at].ty().constant(size.into())))
}
