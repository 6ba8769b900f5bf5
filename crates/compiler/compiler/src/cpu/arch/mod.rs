//! What depends on the instruction set. The rest of the back end asks here, apart from its list of passes.
//!
//! A new level, such as SVE, needs a [`CpuLevel`] and a [`CpuTarget`]. A new architecture also needs a folder like the
//! two here, stand-ins in `shared_object.rs`, and its code generator in the `llvm` crate.

pub mod aarch64;
pub mod x86;

use ferrocl_abi::code::Tier;
use ferrocl_abi::program::Kernel;
use ferrocl_abi::target::{Architecture, CpuLevel, Processor};
use ferrocl_llvm::{Builder, Effort, Machine, Module, Place, Value};
use ferrocl_spmd::target::CpuTarget;

use crate::middle::prepare::Floats;
use crate::middle::primitives::Constants;

pub fn target(processor: Processor) -> CpuTarget {
    match processor.level.architecture() {
        Architecture::X86 => x86::target::describe(processor),
        Architecture::Aarch64 => aarch64::target::NEON,
    }
}

pub fn machine(level: CpuLevel, tier: Tier) -> Machine {
    let effort = match tier {
        Tier::Quick => Effort::LLVMCodeGenLevelNone,
        Tier::Full => Effort::LLVMCodeGenLevelDefault,
    };
    match level.architecture() {
        Architecture::X86 => x86::machine(level, effort),
        Architecture::Aarch64 => aarch64::machine(level, effort),
    }
}

pub fn floats(target: &CpuTarget, kernel: &Kernel) -> Floats {
    Floats {
        // Halves are fused on no processor, since most lack the instruction.
        narrowest_fused_bits: target.has_fma.then_some(32),
        flushed_bits: if kernel.flushes_denormals { &[32, 64] } else { &[] },
    }
}

/// Whether one instruction makes floats of a vector of 64-bit integers.
pub fn converts_longs(level: CpuLevel) -> bool {
    !matches!(level, CpuLevel::V2 | CpuLevel::V3)
}

pub fn constants(level: CpuLevel, target: &CpuTarget, sub_group_width: u32) -> Constants {
    Constants {
        has_fma: target.has_fma,
        has_exponents: level == CpuLevel::V4,
        is_gpu: false,
        estimate_bits: match level.architecture() {
            Architecture::X86 => x86::elementwise::estimate_bits(level),
            Architecture::Aarch64 => aarch64::estimates::BITS,
        },
        sub_group_width,
    }
}

/// The features that keep LLVM's own vectorizers from gathers and scatters, where there are any.
pub fn features_without_gathers(level: CpuLevel) -> Option<&'static str> {
    (level.architecture() == Architecture::X86).then_some("+prefer-no-gather,+prefer-no-scatter")
}

/// Replaces what the front end has said of the target.
pub fn describe(function: Value, kernel: &Kernel) {
    for property in ["target-cpu", "target-features", "min-legal-vector-width", "frame-pointer", "denormal-fp-math-f32"]
    {
        function.remove_property(property);
    }
    function.set_property("prefer-vector-width", "512");
    if kernel.flushes_denormals {
        function.set_property("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        // The processor flushes doubles and not halves, but LLVM has one mode for both. In this one it folds neither.
        function.set_property("denormal-fp-math", "dynamic,dynamic");
    }
}

/// Drops the functions that the vectorizer has left behind, and gets the others ready for the code generator.
pub fn describe_functions(module: Module, kernel: &Kernel, machine: &Machine) {
    machine.optimize(module, "globaldce");
    for function in module.defined_functions() {
        describe(function, kernel);
        function.add_attribute(Place::Function, "uwtable", 2);
        // A large frame must not jump over the page that guards the stack.
        function.set_property("probe-stack", "inline-asm");
    }
}

/// On x86, non-temporal stores are in no order with others until this. AArch64 gets none.
pub fn fence_non_temporal_stores(builder: &Builder, level: CpuLevel) {
    if level.architecture() == Architecture::X86 {
        builder.intrinsic("llvm.x86.sse.sfence", &[], &[]);
    }
}
