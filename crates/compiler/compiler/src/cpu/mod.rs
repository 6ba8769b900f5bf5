//! The CPU back end: flattens the kernel into the code of one work-item, has [`ferrocl_spmd`] make vector code for a
//! whole work-group of that, and wraps the result in a loop over tiles. All that names an instruction set is in
//! [`arch`].

mod aliasing;
mod arch;
mod chains;
mod components;
mod conversions;
mod debugging;
mod entry;
mod images;
mod item;
mod long_kernels;
mod longs;
mod masked_loads;
mod masks;
mod optimize;
mod outline;
mod partition;
mod primitives;
mod remarks;
mod shared_calls;
mod sources;
mod tiling;
mod traps;
mod vectorize;
pub mod warm_up;

use ferrocl_abi::code::{Code, CpuNeeds, Format, Headroom, Needs, PrivatizableCounters, Remark, SourceText, Tier};
use ferrocl_abi::target::{Architecture, Processor};
use ferrocl_llvm::pipeline::{self, Pass};
use ferrocl_llvm::{Machine, Module, Output, Value};
use ferrocl_spmd::applied;
use ferrocl_spmd::remarks::Name;
use ferrocl_spmd::target::CpuTarget;

use self::arch::{aarch64, x86};
use self::item::Item;
use self::tiling::Tiling;
use self::vectorize::Groups;
use crate::middle::prepare::{self, Floats};
use crate::middle::{self, Unit, members, specializable, specialize};
use crate::shared_object;

/// From the kernel and its callees to one flat function, whose arithmetic is the same in every version.
fn flattening<'a>() -> [Pass<Compilation<'a>>; 15] {
    type Step<'a> = Pass<Compilation<'a>>;
    [
        Step::new("read-source", Compilation::read_source).when(|it| it.module.has_line_tables()),
        Step::new("settle-arithmetic", |it| prepare::arithmetic::settle(it.module, it.floats)),
        Step::new("expand-estimates", |it| aarch64::estimates::expand(it.module)).when(Compilation::is_aarch64),
        Step::new("flush-denormals", |it| prepare::denormals::flush_operands(it.module, it.floats)),
        Step::new("fold-constants", Compilation::fold_constants),
        Step::new("share-built-ins", |it| shared_calls::mark_candidates(it.module)),
        Step::new("keep-long-kernels-scalar", Compilation::keep_if_long)
            .when(|it| it.unit.version.width.is_none() && !it.is_debuggable()),
        Step::new("widen-built-ins", |it| components::widen_short(it.module, &it.target, &it.machine))
            .when(|it| it.is_full_tier() && it.scalar_reason.is_none()),
        Step::new("inline", |it| optimize::inline(&it.item, &it.machine)).when(|it| !it.is_debuggable()),
        Step::new("inline-as-written", |it| debugging::inline(&it.item, &it.machine)).when(Compilation::is_debuggable),
        Step::new("settle-zeros", |it| prepare::zeros::settle_ties(it.module)),
        Step::new("trust-indices", |it| prepare::overflow::trust_indices(it.module)),
        Step::new("lower-traps", |it| traps::lower(it.item.function)),
        Step::new("order-atomics", |it| aarch64::ordering::acquire_in_updates(it.module)).when(Compilation::is_aarch64),
        Step::new("gather-variables", |it| debugging::gather_variables(it.item.function))
            .when(Compilation::is_debuggable),
    ]
}

/// Uses the version's facts, and finds those that the vectorizer needs.
fn specializing<'a>() -> [Pass<Compilation<'a>>; 14] {
    type Step<'a> = Pass<Compilation<'a>>;
    [
        Step::new("forward-members", |it| members::forward(&it.unit, &it.item.arguments())),
        Step::new("find-specializable", |it| {
            it.specializable = specializable::find(it.unit.kernel, &it.item.arguments())
        }),
        Step::new("place-local-variables", |it| it.item.place_local_variables()),
        Step::new("fix-arguments", Compilation::fix_arguments).when(|it| !it.is_debuggable()),
        Step::new("inline-built-ins", |it| shared_calls::inline_some(it.module, &it.machine, it.tier)),
        Step::new("free-tiling", |it| it.tiling = Tiling::of(&it.item)),
        Step::new("fold-image-formats", |it| specialize::fold_image_formats(&it.unit, &it.item.arguments())),
        Step::new("lower-primitives", |it| primitives::lower(&it.item, it.tiling.sizes)),
        Step::new("name-texels", |it| images::name_texels(&it.item)),
        Step::new("optimize-callees", |it| long_kernels::optimize_callees(it.module, &it.machine))
            .when(|it| it.has_callees() && !it.is_debuggable()),
        Step::new("find-unaliased", |it| it.unaliased = aliasing::unaliased(&it.item)).when(|it| !it.has_callees()),
        Step::new("optimize-item", |it| optimize::item(&it.item, &it.unaliased, &it.machine))
            .when(Compilation::is_full_tier),
        Step::new("privatize-counters", |it| it.counters = aliasing::privatizable(&it.item))
            .when(|it| !it.has_callees()),
        Step::new("hoist-image-records", |it| images::hoist_records(&it.item)),
    ]
}

/// From the code of one work-item to that of a range of work-groups. Those after `vectorize-loops` must come last,
/// since LLVM's optimizer would undo them or make new work for them.
fn finishing<'a>() -> [Pass<Compilation<'a>>; 16] {
    type Step<'a> = Pass<Compilation<'a>>;
    [
        Step::new("vectorize", |it| {
            it.instructions = it.item.function.instructions().len() as u32;
            it.groups = vectorize::run(it);
        }),
        Step::new("describe-group", |it| debugging::describe_group(it.module, &it.machine))
            .when(Compilation::is_debuggable),
        Step::new("lower-elementwise", |it| x86::elementwise::lower(it.module, it.processor.level))
            .when(Compilation::is_x86),
        Step::new("lower-conversions", |it| conversions::lower(it.module)).when(Compilation::is_x86),
        Step::new("bypass-longs", |it| longs::bypass(it.module, arch::converts_longs(it.processor.level)))
            .when(Compilation::is_full_tier),
        Step::new("relax-alignment", |it| x86::alignment::relax(it.module)).when(Compilation::is_x86),
        Step::new("describe-functions", |it| arch::describe_functions(it.module, it.unit.kernel, &it.machine)),
        Step::new("optimize-groups", |it| optimize::groups(it.module, &it.machine, it.tier))
            .when(|it| !it.is_debuggable()),
        Step::new("vectorize-loops", |it| optimize::scalar_loops(it.module, &it.machine, it.processor.level))
            .when(Compilation::is_full_tier),
        Step::new("shorten-chains", |it| chains::shorten(it.module)).when(Compilation::is_full_tier),
        Step::new("widen-masks", |it| masks::widen(it.module))
            .when(|it| it.is_full_tier() && !it.target.has_mask_registers),
        Step::new("scalarize-single-lanes", |it| x86::single_lanes::scalarize_stores(it.module))
            .when(|it| it.target.has_mask_registers),
        Step::new("hide-constant-bases", |it| x86::gathers::hide_constant_bases(it.module)).when(Compilation::is_x86),
        Step::new("hide-high-parts", |it| x86::products::hide_high_parts(it.module)).when(Compilation::is_x86),
        Step::new("fence-half-casts", |it| aarch64::half_casts::fence(it.module)).when(Compilation::is_aarch64),
        Step::new("finish-denormals", |it| prepare::denormals::finish(it.module, it.floats)),
    ]
}

/// What the passes work on, and what they have found.
struct Compilation<'a> {
    unit: Unit<'a>,
    module: Module,
    processor: Processor,
    target: CpuTarget,
    machine: Machine,
    floats: Floats,
    sub_group_size: u32,
    item: Item<'a>,
    /// Full for some kernels that were asked for in the quick tier.
    tier: Tier,
    /// Why the kernel is not widened, if that is decided ahead of the vectorizer.
    scalar_reason: Option<&'static str>,
    specializable: Vec<u32>,
    /// Of the item function, as the vectorizer gets it.
    instructions: u32,
    tiling: Tiling,
    /// Parameters of the item function.
    unaliased: Vec<u32>,
    counters: Vec<PrivatizableCounters>,
    groups: Groups,
    /// These three are known only from line tables.
    sources: Vec<SourceText>,
    variables: Option<Vec<Name>>,
    early_remarks: Vec<Remark>,
}

pub fn generate(unit: Unit<'_>, processor: Processor, format: Format) -> Result<Code, String> {
    let mut compilation = Compilation::new(unit, processor);
    for passes in [&flattening()[..], &specializing(), &finishing()] {
        pipeline::run_all(passes, unit.module, &mut compilation)?;
    }
    compilation.emit(format)
}

impl<'a> Compilation<'a> {
    fn new(unit: Unit<'a>, processor: Processor) -> Self {
        let (kernel, target) = (unit.kernel, arch::target(processor));
        let tier = unit.version.tier;
        let machine = arch::machine(processor.level, tier);
        machine.adopt(unit.module);
        let sub_group_size = kernel.required_sub_group_size.unwrap_or(target.lanes);
        let item = Item::wrap(unit, sub_group_size);
        // No pass may see a function without the kernel's denormal mode, or it would fold constants in another way.
        for function in unit.module.defined_functions() {
            arch::describe(function, kernel);
        }
        Self {
            unit,
            module: unit.module,
            processor,
            floats: arch::floats(&target, kernel),
            target,
            machine,
            sub_group_size,
            item,
            tier,
            scalar_reason: unit.version.shows_variables().then_some("this version is for a debugger"),
            specializable: Vec::new(),
            instructions: 0,
            tiling: Tiling::by_groups(&unit),
            unaliased: Vec::new(),
            counters: Vec::new(),
            groups: Groups::default(),
            sources: Vec::new(),
            variables: None,
            early_remarks: Vec::new(),
        }
    }

    fn is_x86(&self) -> bool {
        self.processor.level.architecture() == Architecture::X86
    }

    fn is_aarch64(&self) -> bool {
        self.processor.level.architecture() == Architecture::Aarch64
    }

    fn is_full_tier(&self) -> bool {
        self.tier == Tier::Full
    }

    fn is_debuggable(&self) -> bool {
        self.unit.version.shows_variables()
    }

    /// Whether some of the program's functions have stayed calls, which the analyses of the item do not follow.
    fn has_callees(&self) -> bool {
        self.module.defined_functions().any(long_kernels::is_kept)
    }

    fn read_source(&mut self) {
        let kernel = self.item.function.instructions().into_iter().find_map(Value::callee);
        let files = sources::files(kernel.expect("the item function calls the kernel"));
        self.sources = sources::extract(self.module, &files, self.unit.version.debugging.as_ref());
        self.variables = Some(remarks::variables(self.module));
        self.early_remarks
            .extend(files.first().into_iter().flat_map(|&own| remarks::double_literals(self.module, own)));
    }

    fn fold_constants(&mut self) {
        let constants = arch::constants(self.processor.level, &self.target, self.sub_group_size);
        middle::primitives::fold_constants(self.module, &constants);
        if self.is_x86() {
            x86::elementwise::declare(self.module);
        }
    }

    fn keep_if_long(&mut self) {
        self.scalar_reason = long_kernels::choose(self.item.function, &self.target, &self.machine);
        if self.scalar_reason.is_some() {
            (self.tier, self.machine) = (Tier::Full, arch::machine(self.processor.level, Tier::Full));
        }
    }

    fn fix_arguments(&mut self) {
        specialize::fix_arguments(&self.unit, &self.item.arguments());
        optimize::fold(self.item.function, &self.machine);
    }

    fn emit(self, format: Format) -> Result<Code, String> {
        let Self { module, machine, groups, tier, processor: Processor { level, .. }, .. } = self;
        let needs = CpuNeeds {
            local_bytes: self.item.local_bytes,
            stack_bytes: module.defined_functions().map(ferrocl_spmd::stack_bytes).fold(0, u64::saturating_add),
            privatizable: self.counters,
            ..groups.needs
        };
        let bytes = match format {
            Format::LlvmIr => module.to_string().into_bytes(),
            Format::Assembly => optimize::with_limits(module, || machine.emit(module, Output::LLVMAssemblyFile))?,
            Format::Loadable => {
                let emit = || partition::emit(module, &machine, &|| arch::machine(level, tier));
                shared_object::link(&optimize::with_limits(module, emit)?, level.architecture())?
            }
        };
        let is_final = self.scalar_reason.is_some();
        Ok(Code {
            bytes,
            entry: groups.entry,
            needs: Needs::Cpu(needs),
            headroom: Headroom {
                // No other version will follow one for a debugger.
                tier: if self.unit.version.shows_variables() { Tier::Full } else { self.tier },
                instructions: self.instructions,
                is_final,
                worth_specializing: self.specializable,
            },
            remarks: [groups.remarks, self.early_remarks].concat(),
            sources: self.sources,
            optimizations: applied::list(module),
        })
    }
}
