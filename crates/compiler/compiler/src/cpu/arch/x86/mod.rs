//! x86-64.

pub mod alignment;
pub mod elementwise;
pub mod products;
pub mod single_lanes;
pub mod target;

use ferrocl_abi::code::Tier;
use ferrocl_abi::program::Kernel;
use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Builder, Effort, Machine, Module, Place, Value};
use ferrocl_spmd::target::CpuTarget;

use crate::middle::prepare::Floats;
use crate::middle::primitives::Constants;

/// Keep LLVM's own vectorizers from gathers and scatters.
pub const NO_GATHERS: &str = "+prefer-no-gather,+prefer-no-scatter";

pub fn machine(level: CpuLevel, tier: Tier) -> Machine {
    let effort = match tier {
        Tier::Quick => Effort::LLVMCodeGenLevelNone,
        Tier::Full => Effort::LLVMCodeGenLevelDefault,
    };
    // `bextr` takes one cycle on AMD's processors, and no longer than a shift and a mask on Intel's.
    let features = match level {
        CpuLevel::V2 => "",
        CpuLevel::V3 => "+fast-bextr",
        CpuLevel::V4 => "+fast-bextr,+prfchw",
    };
    Machine::new("x86_64-unknown-linux-gnu", level.name(), features, effort)
}

pub fn floats(target: &CpuTarget, kernel: &Kernel) -> Floats {
    Floats {
        // Processors that fuse floats still lack the instruction for halves.
        narrowest_fused_bits: target.has_fma.then_some(32),
        flushed_bits: if kernel.flushes_denormals { &[32, 64] } else { &[] },
    }
}

/// Whether one instruction makes floats of a vector of 64-bit integers.
pub fn converts_longs(level: CpuLevel) -> bool {
    level == CpuLevel::V4
}

pub fn constants(level: CpuLevel, target: &CpuTarget, sub_group_width: u32) -> Constants {
    let has_avx512 = level == CpuLevel::V4;
    Constants {
        has_fma: target.has_fma,
        has_exponents: has_avx512,
        is_gpu: false,
        // Those of `vrsqrt14ps` and of `rsqrtps`.
        estimate_bits: if has_avx512 { 14 } else { 11 },
        sub_group_width,
    }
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

/// Non-temporal stores are in no order with others until this.
pub fn fence_non_temporal_stores(builder: &Builder) {
    builder.intrinsic("llvm.x86.sse.sfence", &[], &[]);
}
