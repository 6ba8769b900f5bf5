//! The versions, capabilities and extensions that a device takes, given its OpenCL C features and extensions.

use std::collections::BTreeSet;
use std::ffi::CStr;

use spirv::Capability::{self, *};

/// Major and minor.
pub const VERSIONS: [(u8, u8); 7] = [(1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6)];

/// Of `SPV_INTEL_global_variable_decorations`, which DPC++ writes and the Khronos grammar lacks.
const GLOBAL_VARIABLE_DECORATIONS_INTEL: u32 = 6146;

type Part = (&'static str, &'static [Capability], &'static [&'static CStr]);

const ALWAYS: &[Part] = &[
    ("", &[Addresses, Linkage, Kernel, Vector16, Float16Buffer, Int64, Int16, Int8, UniformDecoration], &[]),
    ("", &[], &[c"SPV_KHR_linkonce_odr", c"SPV_KHR_no_integer_wrap_decoration"]),
    ("", &[], &[c"SPV_KHR_non_semantic_info", c"SPV_KHR_relaxed_extended_instruction"]),
    ("", &[], &[c"SPV_EXT_relaxed_printf_string_address_space"]),
    ("", &[FMAKHR], &[c"SPV_KHR_fma"]),
    ("", &[FloatControls2], &[c"SPV_KHR_float_controls2"]),
    ("", &[ArithmeticFenceEXT], &[c"SPV_EXT_arithmetic_fence", c"SPV_INTEL_arithmetic_fence"]),
    ("", &[BFloat16ConversionINTEL], &[c"SPV_INTEL_bfloat16_conversion"]),
    ("", &[LongCompositesINTEL], &[c"SPV_INTEL_long_composites"]),
    // These only give hints.
    ("", &[FPFastMathModeINTEL], &[c"SPV_INTEL_fp_fast_math_mode"]),
    ("", &[MemoryAccessAliasingINTEL], &[c"SPV_INTEL_memory_access_aliasing"]),
    ("", &[OptNoneEXT], &[c"SPV_EXT_optnone", c"SPV_INTEL_optnone"]),
    ("", &[CacheControlsINTEL], &[c"SPV_INTEL_cache_controls"]),
    ("", &[UnstructuredLoopControlsINTEL], &[c"SPV_INTEL_unstructured_loop_controls"]),
    ("", &[KernelAttributesINTEL], &[c"SPV_INTEL_kernel_attributes"]),
    ("", &[RegisterLimitsINTEL], &[c"SPV_INTEL_maximum_registers"]),
];

const FLOAT_ADD: &CStr = c"SPV_EXT_shader_atomic_float_add";
const FLOAT_MIN_MAX: &CStr = c"SPV_EXT_shader_atomic_float_min_max";

const OPTIONAL: &[Part] = &[
    ("__opencl_c_images", &[ImageBasic, LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer], &[]),
    ("__opencl_c_read_write_images", &[ImageReadWrite], &[]),
    ("__opencl_c_generic_address_space", &[GenericPointer], &[]),
    ("__opencl_c_work_group_collective_functions", &[Groups], &[]),
    ("__opencl_c_subgroups", &[Groups, SubgroupDispatch], &[]),
    (
        "__opencl_c_program_scope_global_variables",
        &[GlobalVariableHostAccessINTEL],
        &[c"SPV_INTEL_global_variable_host_access", c"SPV_INTEL_global_variable_decorations"],
    ),
    (
        "cl_intel_subgroups",
        &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL],
        &[c"SPV_INTEL_subgroups"],
    ),
    (
        "__opencl_c_work_group_collective_functions",
        &[GroupUniformArithmeticKHR],
        &[c"SPV_KHR_uniform_group_instructions"],
    ),
    ("__opencl_c_pipes", &[Pipes], &[]),
    ("__opencl_c_device_enqueue", &[DeviceEnqueue], &[]),
    ("cl_khr_fp16", &[Float16], &[]),
    ("cl_khr_fp64", &[Float64], &[]),
    ("cl_khr_int64_base_atomics", &[Int64Atomics], &[]),
    ("cl_khr_expect_assume", &[ExpectAssumeKHR], &[c"SPV_KHR_expect_assume"]),
    ("cl_khr_extended_bit_ops", &[BitInstructions], &[c"SPV_KHR_bit_instructions"]),
    (
        "cl_khr_integer_dot_product",
        &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
        &[c"SPV_KHR_integer_dot_product"],
    ),
    ("cl_khr_kernel_clock", &[ShaderClockKHR], &[c"SPV_KHR_shader_clock"]),
    ("cl_khr_subgroup_non_uniform_vote", &[GroupNonUniform, GroupNonUniformVote], &[]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[GroupNonUniformArithmetic], &[]),
    ("cl_khr_subgroup_ballot", &[GroupNonUniformBallot], &[]),
    ("cl_khr_subgroup_shuffle", &[GroupNonUniformShuffle], &[]),
    ("cl_khr_subgroup_shuffle_relative", &[GroupNonUniformShuffleRelative], &[]),
    ("cl_khr_subgroup_clustered_reduce", &[GroupNonUniformClustered], &[]),
    ("cl_khr_subgroup_rotate", &[GroupNonUniformRotateKHR], &[c"SPV_KHR_subgroup_rotate"]),
    ("__opencl_c_ext_fp16_global_atomic_add", &[AtomicFloat16AddEXT], &[c"SPV_EXT_shader_atomic_float16_add"]),
    ("__opencl_c_ext_fp32_global_atomic_add", &[AtomicFloat32AddEXT], &[FLOAT_ADD]),
    ("__opencl_c_ext_fp64_global_atomic_add", &[AtomicFloat64AddEXT], &[FLOAT_ADD]),
    ("__opencl_c_ext_fp16_global_atomic_min_max", &[AtomicFloat16MinMaxEXT], &[FLOAT_MIN_MAX]),
    ("__opencl_c_ext_fp32_global_atomic_min_max", &[AtomicFloat32MinMaxEXT], &[FLOAT_MIN_MAX]),
    ("__opencl_c_ext_fp64_global_atomic_min_max", &[AtomicFloat64MinMaxEXT], &[FLOAT_MIN_MAX]),
];

fn parts(features: &[String]) -> impl Iterator<Item = &'static Part> {
    OPTIONAL.iter().filter(|part| features.iter().any(|feature| feature == part.0)).chain(ALWAYS)
}

/// By number, in order.
pub fn capabilities(features: &[String]) -> Vec<u32> {
    let numbers = parts(features).flat_map(|part| part.1).map(|&capability| capability as u32);
    let mut numbers = BTreeSet::from_iter(numbers);
    if numbers.contains(&(GlobalVariableHostAccessINTEL as u32)) {
        numbers.insert(GLOBAL_VARIABLE_DECORATIONS_INTEL);
    }
    numbers.into_iter().collect()
}

/// Whether the translator would take uses of the capability without noticing that a device lacks it.
pub fn goes_unnoticed(capability: Capability) -> bool {
    let has_own_types = matches!(capability, Float64 | Pipes | DeviceEnqueue);
    !has_own_types && OPTIONAL.iter().any(|part| part.1.contains(&capability))
}

pub fn extensions(features: &[String]) -> Vec<&'static CStr> {
    BTreeSet::from_iter(parts(features).flat_map(|part| part.2).copied()).into_iter().collect()
}
