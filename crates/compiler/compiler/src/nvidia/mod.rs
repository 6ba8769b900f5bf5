//! The NVIDIA back end, which makes PTX. A work-item is a thread, a work-group a block and a sub-group a warp.

mod approximate;
mod constant_pool;
mod conversions;
mod dependent_launch;
mod entry;
mod fences;
mod halves;
mod inline_ptx;
mod memory;
mod primitives;
mod ptx_text;
mod reconvergence;
mod short_indices;
mod stores;
mod workarounds;

use std::mem::take;

use ferrocl_abi::code::{Code, Format, GpuNeeds, Headroom, Needs};
use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::target::{GPU_SUB_GROUP_SIZES, OLDEST_COMPUTE_CAPABILITY};
use ferrocl_llvm::pipeline::{self, Pass};
use ferrocl_llvm::{Effort, Machine, Module, Output};
use ferrocl_spmd::applied;

use self::inline_ptx::Effect;
use crate::gpu::approximate::RELAXED;
use crate::gpu::entry::Entry;
use crate::gpu::{self, Isa, SPACES, alignment, arguments, coarsen, optimize, traps};
use crate::middle::prepare::{self, Floats};
use crate::middle::{Unit, members, specialize};
use crate::native;

/// Later GPUs run the PTX of the last of these, which needs no driver newer than CUDA 12.0.
const ARCHITECTURES: [u32; 6] = [OLDEST_COMPUTE_CAPABILITY, 75, 80, 86, 89, HOPPER];
const HOPPER: u32 = 90;

const ISA: Isa = Isa {
    any_barrier: "llvm.nvvm.bar",
    group_barrier: "llvm.nvvm.barrier",
    thread_id: "llvm.nvvm.read.ptx.sreg.tid",
    hides_accesses: |module| inline_ptx::any_has(module, Effect::Memory),
    observes_threads: |module| inline_ptx::any_has(module, Effect::Thread),
};

/// From portable IR to the GPU's own built-in functions and address spaces.
fn retargeting<'a>() -> [Pass<Unit<'a>>; 7] {
    type Step<'a> = Pass<Unit<'a>>;
    [
        Step::new("approximate-calls", |unit| {
            gpu::approximate::replace_calls(unit.module, unit.kernel.flushes_denormals, &RELAXED, approximate::write)
        }),
        Step::new("use-hardware-exp", |unit| approximate::replace_exponentials(unit.module)),
        Step::fallible("link-gpu-built-ins", |unit| primitives::link(unit)),
        Step::new("approximate-intrinsics", |unit| {
            gpu::approximate::replace_intrinsics(unit.module, unit.kernel.flushes_denormals, approximate::write)
        }),
        Step::new("mark-fences", |unit| fences::mark(unit.module)),
        Step::new("renumber-spaces", |unit| native::renumber_spaces(unit.module, &SPACES)),
        Step::new("describe-inline-ptx", |unit| inline_ptx::describe_effects(unit.module)),
    ]
}

/// From the kernel and its callees to one flat function, with the version's facts in it.
fn flattening<'a>() -> [Pass<Compilation<'a>>; 14] {
    type Step<'a> = Pass<Compilation<'a>>;
    [
        Step::new("settle-arithmetic", |it| prepare::arithmetic::settle(it.module, it.floats)),
        Step::new("flush-denormals", |it| prepare::denormals::flush_operands(it.module, it.floats)),
        Step::new("fix-arguments", |it| specialize::fix_arguments(&it.entry.unit, &it.entry.function.parameters())),
        Step::new("fold-constants", |it| primitives::fold_constants(&it.entry)),
        Step::new("inline", |it| optimize::inline(&it.entry, &it.machine, it.floats)),
        Step::new("track-lanes", |it| reconvergence::track_lanes(it.entry.function)),
        Step::new("forward-members", |it| {
            members::forward(&it.entry.unit, &it.entry.function.parameters());
            specialize::fix_arguments(&it.entry.unit, &it.entry.function.parameters());
        })
        .when(|it| it.entry.unit.kernel.members > 0),
        Step::new("trust-indices", |it| prepare::overflow::trust_indices(it.module)),
        Step::new("align-arrays", |it| alignment::settle(it.entry.function)),
        Step::new("bind-grid", |it| gpu::primitives::bind_grid(&it.entry)),
        Step::new("fold-image-formats", |it| {
            specialize::fold_image_formats(&it.entry.unit, &it.entry.function.parameters())
        }),
        Step::new("order-atomics", |it| memory::order_atomics(it.module)),
        Step::new("infer-spaces", |it| optimize::infer_spaces(it.module, &it.machine)),
        // Before Hopper, a local variable may lie at address zero.
        Step::new("keep-null-pointers", |it| memory::keep_null_pointers(it.module)).when(Compilation::is_hopper),
    ]
}

/// Optimizes, and then writes what LLVM's optimizer would undo or NVIDIA's assembler would get wrong.
fn finishing<'a>() -> [Pass<Compilation<'a>>; 16] {
    type Step<'a> = Pass<Compilation<'a>>;
    [
        Step::new("mark-unaliased", |it| it.read_only = arguments::mark_unaliased(&it.entry)),
        Step::new("narrow-fences", |it| fences::narrow(it.entry.function)),
        Step::new("choose-unrolling", |it| optimize::choose_unrolling(it.entry.function, &it.machine, u64::MAX)),
        Step::fallible("coarsen", |it| coarsen::run(&it.entry, &it.machine)).when(|it| it.entry.coarsening_factor > 1),
        Step::new("optimize", |it| native::optimize_without_vector_loops(it.module, &it.machine)),
        Step::new("make-reducible", |it| workarounds::make_reducible(it.module, &it.machine)),
        Step::new("scalarize-short-integers", |it| workarounds::scalarize_short_integers(it.module, &it.machine))
            .when(Compilation::is_hopper),
        Step::new("finish-denormals", |it| prepare::denormals::finish(it.module, it.floats)),
        Step::new("use-saturating-conversions", |it| conversions::lower(it.module)),
        Step::new("hide-short-indices", |it| short_indices::hide(it.module)),
        Step::new("drop-compiler-fences", |it| memory::drop_compiler_fences(it.module)),
        Step::new("hide-constants", |it| gpu::approximate::hide_constants(&it.entry, approximate::is_approximation)),
        Step::new("pool-constants", |it| constant_pool::fill(it.module)).when(Compilation::is_hopper),
        Step::new("clear-counters-first", |it| {
            memory::keep_loads_in_order(it.entry.function, &take(&mut it.read_only))
        })
        .when(|it| memory::clears_counter(it.entry.function)),
        Step::new("dependent-launch", |it| dependent_launch::allow(&it.entry, &it.read_only, &mut it.needs))
            .when(Compilation::is_hopper),
        Step::new("flag-traps", |it| it.needs.may_trap = traps::lower(&it.entry)),
    ]
}

/// What the passes work on, and what they have found.
struct Compilation<'a> {
    module: Module,
    architecture: u32,
    machine: Machine,
    floats: Floats,
    entry: Entry<'a>,
    /// The buffers that nothing writes during the launch, by argument.
    read_only: Vec<u32>,
    needs: GpuNeeds,
}

pub fn generate(mut unit: Unit<'_>, capability: u32, format: Format) -> Result<Code, String> {
    let architecture = ARCHITECTURES.into_iter().rfind(|&known| known <= capability);
    let architecture = architecture.ok_or_else(|| format!("sm_{capability} is older than sm_{}", ARCHITECTURES[0]))?;
    if let Some(size) = unit.kernel.required_sub_group_size.filter(|size| !GPU_SUB_GROUP_SIZES.contains(size)) {
        return Err(format!("`{}` requires sub-groups of {size}, which a GPU does not have", unit.kernel.name));
    }
    let (module, free_tiling) = (unit.module, gpu::primitives::ignores_groups(&unit, &ISA));
    module.strip_debug_info();
    pipeline::run_all(&retargeting(), module, &mut unit)?;

    let processor = format!("sm_{architecture}");
    let machine = Machine::new("nvptx64-nvidia-cuda", &processor, "+ptx80", Effort::LLVMCodeGenLevelAggressive);
    machine.adopt(module);
    let flushed_bits: &[u32] = if unit.kernel.flushes_denormals { &[32] } else { &[] };
    let floats = Floats { narrowest_fused_bits: Some(16), flushed_bits };
    let register_limit = entry::register_limit(&unit);
    let entry = entry::wrap(unit, free_tiling, register_limit);
    let needs = GpuNeeds { local_bytes: entry.scratch_bytes, free_tiling, register_limit, ..GpuNeeds::default() };
    let mut compilation = Compilation { module, architecture, machine, floats, entry, read_only: Vec::new(), needs };
    for passes in [&flattening()[..], &finishing()] {
        pipeline::run_all(passes, module, &mut compilation)?;
    }
    inline_ptx::check_immediates(module)?;
    compilation.emit(format)
}

impl Compilation<'_> {
    fn is_hopper(&self) -> bool {
        self.architecture >= HOPPER
    }

    fn emit(self, format: Format) -> Result<Code, String> {
        let Self { module, needs, .. } = self;
        applied::record_each(
            module,
            &[(Optimization::FreeTiling, needs.free_tiling), (Optimization::EarlyLaunch, needs.dependent_launch)],
        );
        let text = match format {
            Format::LlvmIr => module.to_string(),
            Format::Loadable | Format::Assembly => {
                let mut ptx =
                    String::from_utf8_lossy(&self.machine.emit(module, Output::LLVMAssemblyFile)?).into_owned();
                if self.entry.unit.kernel.flushes_denormals && pipeline::allows("keep-half-denormals") {
                    ptx = halves::keep_denormals(&ptx);
                }
                if pipeline::allows("narrow-stores") { stores::narrow_registers(&ptx) } else { ptx }
            }
        };
        Ok(Code {
            bytes: text.into_bytes(),
            entry: self.entry.function.name(),
            needs: Needs::Gpu(needs),
            headroom: Headroom { tier: self.entry.unit.version.tier, ..Headroom::default() },
            remarks: Vec::new(),
            sources: Vec::new(),
            optimizations: applied::list(module),
        })
    }
}
