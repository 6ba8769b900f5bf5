//! The Vulkan back end, which makes SPIR-V for a compute shader. A work-item is an invocation.
//!
//! Vulkan's SPIR-V has much less than LLVM's IR: no pointers into private or local memory, no casts of those, no
//! `goto`, few types and no promise of correct rounding. So the kernel is optimized as for any GPU, and then passes
//! take out what is missing, one thing each. What is left maps to SPIR-V one instruction at a time.
//!
//! | Module | Takes out |
//! | --- | --- |
//! | [`floats`] | Arithmetic that the GPU would round wrongly |
//! | [`flushing`] | Operations that keep denormals where others do not |
//! | [`arguments`] | Parameters, which become push constants |
//! | [`legalize`] | Intrinsics, copies, long divisions, vectors, aggregates and wide integers |
//! | [`memory`] | Pointers to anything but global memory, and the atomics that Vulkan lacks |
//! | [`early_returns`] | Returns that a barrier would not wait for |
//! | [`lavapipe`] | What Mesa's software driver would run wrongly |
//! | [`emit`] | Unstructured control flow, as it writes the module |

mod arguments;
mod divergence;
mod early_returns;
mod emit;
mod floats;
mod flushing;
mod hiding;
mod lavapipe;
mod legalize;
mod lockstep;
mod memory;
mod nvidia_faults;
mod primitives;

use ferrocl_abi::code::{Code, Format, Headroom, Needs};
use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::vulkan::{Abilities, Arithmetic, Driver, Profile, VulkanNeeds};
use ferrocl_llvm::pipeline::{self, Pass};
use ferrocl_llvm::{Effort, Machine, Module};
use ferrocl_spmd::{Reach, applied, provenance};
use rspirv::binary::{Assemble, Disassemble};

use self::memory::Locals;
use crate::gpu::entry::Entry;
use crate::gpu::{self, Isa, SPACES, alignment, approximate, coarsen, optimize, traps};
use crate::middle::prepare::{self, Floats};
use crate::middle::{Unit, members, specialize};
use crate::native;

/// No GPU has more for one invocation, and drivers take long over thousands of accesses to an array in memory.
const REGISTER_BYTES: u64 = 1024;

const ISA: Isa = Isa {
    any_barrier: "__spirv_barrier",
    group_barrier: "__spirv_barrier_of_group",
    thread_id: "__launch_thread_",
    hides_accesses: |_| false,
    observes_threads: |_| false,
};

/// From portable IR to the GPU's own built-in functions and address spaces.
fn retargeting<'a>() -> [Pass<Retargeting<'a>>; 4] {
    type Step<'a> = Pass<Retargeting<'a>>;
    [
        Step::new("approximate-calls", |it| {
            approximate::replace_calls(it.unit.module, it.may_flush, it.native_if_relaxed, floats::approximate)
        }),
        Step::fallible("link-gpu-built-ins", |it| gpu::primitives::link(&it.unit, "__vulkan_")),
        Step::new("approximate-intrinsics", |it| {
            approximate::replace_intrinsics(it.unit.module, it.may_flush, floats::approximate)
        }),
        Step::new("renumber-spaces", |it| native::renumber_spaces(it.unit.module, &SPACES)),
    ]
}

/// From the kernel and its callees to one optimized function, with the version's facts in it.
fn optimizing<'a>() -> [Pass<Compilation<'a>>; 20] {
    type Step<'a> = Pass<Compilation<'a>>;
    [
        Step::new("settle-arithmetic", |it| prepare::arithmetic::settle(it.module, it.floats)),
        Step::new("flush-denormals", |it| prepare::denormals::flush_operands(it.module, it.floats)),
        Step::new("fix-arguments", |it| specialize::fix_arguments(&it.entry.unit, &it.entry.function.parameters())),
        Step::new("fold-constants", |it| primitives::fold_constants(&it.entry, &it.profile)),
        Step::new("inline", |it| optimize::inline(&it.entry, &it.machine, it.floats)),
        Step::new("forward-members", |it| {
            members::forward(&it.entry.unit, &it.entry.function.parameters());
            specialize::fix_arguments(&it.entry.unit, &it.entry.function.parameters());
        })
        .when(|it| it.entry.unit.kernel.members > 0),
        Step::new("trust-indices", |it| prepare::overflow::trust_indices(it.module)),
        Step::new("align-arrays", |it| alignment::settle(it.entry.function)),
        Step::new("align-local-vectors", |it| memory::alignment::settle_local(it.entry.function)),
        Step::new("bind-grid", |it| gpu::primitives::bind_grid(&it.entry)),
        Step::new("choose-textures", |it| primitives::choose_textures(&it.entry)),
        Step::new("fold-image-formats", |it| {
            specialize::fold_image_formats(&it.entry.unit, &it.entry.function.parameters())
        }),
        Step::new("infer-spaces", |it| optimize::infer_spaces(it.module, &it.machine)),
        Step::new("mark-unaliased", |it| it.unwritten = gpu::arguments::mark_unaliased(&it.entry)),
        Step::new("describe-accesses", |it| {
            it.needs.read_only = arguments::read_only(&it.entry);
            it.needs.is_traced = provenance::traces_pointers(it.entry.function, Reach::Buffers);
        }),
        Step::new("choose-unrolling", |it| optimize::choose_unrolling(it.entry.function, &it.machine, REGISTER_BYTES)),
        Step::fallible("coarsen", |it| coarsen::run(&it.entry, &it.machine)).when(|it| it.entry.coarsening_factor > 1),
        Step::new("optimize", |it| native::optimize_without_vector_loops(it.module, &it.machine)),
        Step::new("finish-denormals", |it| prepare::denormals::finish(it.module, it.floats)),
        Step::new("hide-constants", |it| approximate::hide_constants(&it.entry, floats::is_approximation)),
    ]
}

/// Takes out what SPIR-V lacks. LLVM's optimizer would bring much of it back, so it only tidies from here on.
fn lowering<'a>() -> [Pass<Compilation<'a>>; 28] {
    type Step<'a> = Pass<Compilation<'a>>;
    [
        Step::new("expand-atomics", |it| memory::atomics::expand(it.entry.function, it.profile.abilities)),
        Step::new("order-zeros", |it| floats::order_zeros(it.module)).when(|it| it.profile.driver.is_lavapipe()),
        Step::new("expand-intrinsics", |it| legalize::intrinsics::expand(it.module)),
        Step::new("widen-halves", |it| floats::widen_halves(it.module, &it.profile)),
        Step::fallible("supply-arithmetic", |it| floats::supply(&it.entry, &it.profile, &it.machine)),
        Step::new("expand-divisions", |it| legalize::division::expand(it.entry.function, it.profile.driver)),
        Step::new("hide-operands", |it| hiding::hide_operands(&it.entry, &it.profile, it.floats)),
        Step::new("hide-choices", |it| lavapipe::choices::hide_negative_constants(&it.entry))
            .when(|it| it.profile.driver.is_old_lavapipe()),
        Step::new("avoid-nvidia-faults", |it| nvidia_faults::avoid(&it.entry))
            .when(|it| it.profile.driver == Driver::Nvidia),
        Step::new("flush-by-fma", |it| flushing::flush_by_fma(&it.entry))
            .when(|it| it.profile.single.contains(Arithmetic::FUSED_FMA | Arithmetic::FLUSHES_IN_FMA_ALONE)),
        Step::new("flag-traps", |it| it.needs.gpu.may_trap = traps::lower(&it.entry)),
        Step::new("expand-copies", |it| legalize::copies::expand(it.entry.function)),
        Step::new("mark-invariant-loads", |it| memory::ordering::mark_invariant_loads(&it.entry, &it.unwritten)),
        Step::new("finish-early-returns", |it| early_returns::finish_first(&it.entry)),
        Step::new("await-group", |it| lavapipe::early_exits::await_group(it.entry.function))
            .when(|it| it.profile.driver.is_lavapipe()),
        Step::new("check-loop-limit", |it| it.needs.gpu.may_trap |= lavapipe::loop_limit::check(&it.entry))
            .when(|it| it.profile.driver.is_old_lavapipe()),
        Step::new("end-padding-lanes", |it| lavapipe::padding::return_at_once(it.entry.function))
            .when(|it| it.profile.driver.is_old_lavapipe()),
        Step::fallible("place-constants", |it| {
            it.needs.constants = memory::constants::place(&it.entry)?;
            Ok(())
        }),
        Step::new("push-arguments", |it| arguments::push(&it.entry, &it.profile, &mut it.needs)),
        Step::new("replace-fences", |it| lavapipe::fenceless::replace_fences(it.entry.function))
            .when(|it| it.profile.driver.is_old_lavapipe()),
        Step::new("combine-accesses", |it| legalize::accesses::combine(it.entry.function, &it.machine)),
        Step::new("scalarize", |it| legalize::scalarize::run(it.entry.function)),
        Step::new("split-generic-accesses", |it| memory::generic::split(it.entry.function)),
        Step::fallible("place-arrays", |it| {
            it.locals = memory::pools::place(it.entry.function, &it.profile)?;
            Ok(())
        }),
        Step::new("fold-only-indices", |it| nvidia_faults::fold_only_indices(it.entry.function))
            .when(|it| it.profile.driver == Driver::Nvidia),
        Step::new("widen-narrow-accesses", |it| memory::cells::widen_global(it.entry.function, it.profile.abilities)),
        Step::new("flatten-addresses", |it| memory::addresses::flatten(it.entry.function)),
        Step::new("narrow-barriers", |it| memory::ordering::narrow_barriers(it.entry.function)),
    ]
}

struct Retargeting<'a> {
    unit: Unit<'a>,
    /// Whether the denormals of `float` may be taken for zero.
    may_flush: bool,
    native_if_relaxed: &'static [&'static str],
}

/// What the passes work on, and what they have found.
struct Compilation<'a> {
    module: Module,
    profile: Profile,
    machine: Machine,
    floats: Floats,
    entry: Entry<'a>,
    /// The buffers that nothing writes during the launch, by argument.
    unwritten: Vec<u32>,
    locals: Locals,
    needs: VulkanNeeds,
}

pub fn generate(unit: Unit<'_>, mut profile: Profile, format: Format) -> Result<Code, String> {
    // Under that model, a volatile access brings a fence.
    if profile.driver.is_old_lavapipe() {
        profile.abilities -= Abilities::MEMORY_MODEL;
    }
    if profile.driver == Driver::Nvidia {
        profile = nvidia_faults::without_subroutines(profile);
    }
    let (module, kernel) = (unit.module, unit.kernel);
    if let Some(size) = kernel.required_sub_group_size.filter(|size| !profile.sub_group_sizes().contains(size)) {
        return Err(format!("`{}` requires sub-groups of {size}, which this GPU does not have", kernel.name));
    }
    let (floats, mut needs) = (floats::of(&profile), VulkanNeeds::default());
    let keeps_groups = pipeline::allows("keep-waiting-groups") && lockstep::may_wait(module);
    needs.gpu.free_tiling = gpu::primitives::ignores_groups(&unit, &ISA) && !keeps_groups;
    module.strip_debug_info();
    let may_flush = kernel.flushes_denormals || !floats.flushed_bits.is_empty();
    // Vulkan allows a little more error than OpenCL's relaxed limits do, and lavapipe takes it.
    let native_if_relaxed = if profile.driver.is_lavapipe() { &[][..] } else { &approximate::RELAXED };
    pipeline::run_all(&retargeting(), module, &mut Retargeting { unit, may_flush, native_if_relaxed })?;

    // LLVM has no target for Vulkan's pointers. This one lends the optimizer the costs and address spaces of a GPU.
    let machine = Machine::new("nvptx64-unknown-unknown", "sm_70", "", Effort::LLVMCodeGenLevelAggressive);
    machine.adopt(module);
    let entry = Entry::wrap(unit, &ISA, needs.gpu.free_tiling, 0);
    let (unwritten, locals) = (Vec::new(), Locals::default());
    let mut compilation = Compilation { module, profile, machine, floats, entry, unwritten, locals, needs };
    for passes in [&optimizing()[..], &lowering()] {
        pipeline::run_all(passes, module, &mut compilation)?;
    }
    compilation.emit(format)
}

impl Compilation<'_> {
    fn emit(mut self, format: Format) -> Result<Code, String> {
        let (module, entry) = (self.module, &self.entry);
        self.needs.gpu.local_bytes = self.locals.bytes;
        applied::record_each(module, &[(Optimization::FreeTiling, self.needs.gpu.free_tiling)]);
        let spirv = emit::module(entry, &self.profile, &self.locals, &mut self.needs)
            .map_err(|cause| format!("`{}` cannot run on this GPU: {cause}", entry.unit.kernel.name))?;
        let bytes = match format {
            Format::LlvmIr => module.to_string().into_bytes(),
            Format::Assembly => (spirv.disassemble() + "\n").into_bytes(),
            Format::Loadable => spirv.assemble().into_iter().flat_map(u32::to_le_bytes).collect(),
        };
        Ok(Code {
            bytes,
            entry: entry.function.name(),
            needs: Needs::Vulkan(self.needs),
            headroom: Headroom { tier: entry.unit.version.tier, ..Headroom::default() },
            remarks: Vec::new(),
            sources: Vec::new(),
            optimizations: applied::list(module),
        })
    }
}
