//! Makes PTX. A work-item is a thread, a work-group a block and a sub-group a warp.

mod alignment;
mod approximate;
mod arguments;
mod conversions;
mod entry;
mod interleave;
mod memory;
mod primitives;
mod stores;
mod traps;

use ferrocl_abi::code::{Code, Format, GpuNeeds, Headroom, Needs};
use ferrocl_abi::message::Generate;
use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::program::Kernel;
use ferrocl_abi::target::OLDEST_COMPUTE_CAPABILITY;
use ferrocl_llvm::{Effort, Machine, Module, Opcode, Output, Place, Type, Value};
use ferrocl_spmd::applied;

use self::entry::Entry;
use crate::portable::{GLOBAL, LOCAL, PRIVATE};
use crate::prepare::Floats;
use crate::{generate, inspect, native, prepare};

/// Later GPUs run the PTX of the last of these, which needs no driver newer than CUDA 12.0.
const ARCHITECTURES: [u32; 6] = [OLDEST_COMPUTE_CAPABILITY, 75, 80, 86, 89, HOPPER];
const HOPPER: u32 = 90;

/// By portable number: constant memory is global, and PTX's generic space holds private memory.
const SPACES: [u32; 5] = [PRIVATE, GLOBAL, GLOBAL, LOCAL, PRIVATE];

const FLATTEN: &str = "always-inline,globaldce,function(sroa,early-cse,instsimplify,simplifycfg,sroa)";

const CANONICAL_LOOPS: &str = "function(instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate))";
const UNROLLED_INSTRUCTIONS: u64 = 1500;
const UNROLLED_INSTRUCTIONS_FOR_ARRAYS: u64 = 10_000;

pub fn generate(module: Module, kernel: &Kernel, request: &Generate, capability: u32) -> Result<Code, String> {
    let architecture = ARCHITECTURES.into_iter().rfind(|&known| known <= capability);
    let architecture = architecture.ok_or_else(|| format!("sm_{capability} is older than sm_{}", ARCHITECTURES[0]))?;
    let machine = Machine::new(
        "nvptx64-nvidia-cuda",
        &format!("sm_{architecture}"),
        "+ptx80",
        Effort::LLVMCodeGenLevelAggressive,
    );
    let is_free = primitives::ignores_groups(module, kernel);

    module.strip_debug_info();
    approximate::replace_calls(module, kernel);
    primitives::redirect(module);
    generate::complete(module, kernel)?;
    approximate::replace_intrinsics(module, kernel);
    native::renumber_spaces(module, &SPACES);
    machine.adopt(module);
    let flushed_bits: &[u32] = if kernel.flushes_denormals { &[32] } else { &[] };
    let floats = Floats { narrowest_fused_bits: Some(16), flushed_bits, orders_zeros: true };
    prepare::linked(module, floats);

    let entry = Entry::wrap(module, kernel, &request.version, is_free);
    primitives::fold_constants(module, &entry);
    set_attributes(module, entry.function, kernel);
    machine.optimize(module, FLATTEN);
    prepare::inlined(module, floats);
    alignment::settle(entry.function);
    primitives::fold_launch(module, &entry);
    memory::order_atomics(module);
    machine.optimize(module, "function(instsimplify,simplifycfg,infer-address-spaces),cgscc(function-attrs)");
    // Before Hopper, a local variable may lie at address zero.
    if architecture >= HOPPER {
        memory::keep_null_pointers(module);
    }
    inspect::stage(module, kernel, "flat")?;
    let read_only = arguments::describe_aliasing(&entry);
    machine.optimize(module, CANONICAL_LOOPS);
    native::choose_unrolling(entry.function, UNROLLED_INSTRUCTIONS, UNROLLED_INSTRUCTIONS_FOR_ARRAYS);
    if entry.copies > 1 {
        interleave::separate_local_memory(module, &entry);
        machine.optimize(module, "thinlto-pre-link<O3>");
        interleave::interleave(module, &entry)?;
        inspect::stage(module, kernel, "interleaved")?;
    }
    machine.optimize(module, "default<O3>");
    // NVIDIA's assembler gets some loops with several entries wrong.
    machine.optimize(module, "function(lower-switch,fix-irreducible)");
    if architecture >= HOPPER && has_packed_integer_arithmetic(module) {
        machine.optimize(module, "function(scalarizer)");
    }
    prepare::denormals::finish(module, floats);
    conversions::lower(module);
    memory::drop_compiler_fences(module);
    approximate::hide_constants(&entry);
    let dependent_launch = architecture >= HOPPER && arguments::start_early(&entry, &read_only);
    let may_trap = traps::lower(&entry);
    inspect::stage(module, kernel, "final")?;
    applied::record_each(
        module,
        &[
            (Optimization::FreeTiling, is_free),
            (Optimization::FixedArguments, !request.version.facts.values.is_empty()),
            (Optimization::ThreadCoarsening, entry.copies > 1),
            (Optimization::EarlyLaunch, dependent_launch),
        ],
    );

    let bytes = match request.format {
        Format::LlvmIr => module.to_string().into_bytes(),
        Format::Loadable | Format::Assembly => {
            let ptx = machine.emit(module, Output::LLVMAssemblyFile)?;
            stores::narrow_registers(&String::from_utf8_lossy(&ptx)).into_bytes()
        }
    };
    let needs =
        Needs::Gpu(GpuNeeds { local_bytes: entry.scratch_bytes, free_tiling: is_free, dependent_launch, may_trap });
    let headroom = Headroom { tier: request.version.tier, ..Headroom::default() };
    Ok(Code {
        bytes,
        entry: entry.function.name(),
        needs,
        headroom,
        remarks: Vec::new(),
        optimizations: applied::list(module),
    })
}

/// Only the entry can read the grid, so all is inlined into it but the long built-in functions.
fn set_attributes(module: Module, entry: Value, kernel: &Kernel) {
    for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
        if kernel.flushes_denormals {
            function.set_property("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
        if function != entry && !function.name().starts_with("__clc_") {
            for place in function.users().into_iter().filter(|user| user.callee().is_some()).chain([function]) {
                place.remove_attribute(Place::Function, "noinline");
            }
            function.remove_attribute(Place::Function, "optnone");
            function.add_attribute(Place::Function, "alwaysinline", 0);
        }
    }
}

/// NVIDIA's assembler can lose the constant of an `add.s16x2`, which is what vectors of small integers become.
fn has_packed_integer_arithmetic(module: Module) -> bool {
    use Opcode::*;
    let is_packed = |ty: Type| ty.is_vector() && ty.scalar().is_int() && (8..=16).contains(&ty.scalar().bits());
    let mut instructions = module.functions().into_iter().flat_map(Value::instructions);
    let arithmetic = [LLVMAdd, LLVMSub, LLVMMul, LLVMSDiv, LLVMUDiv, LLVMSRem, LLVMURem, LLVMCall];
    instructions.any(|at| is_packed(at.ty()) && arithmetic.iter().any(|&opcode| at.is(opcode)))
}
