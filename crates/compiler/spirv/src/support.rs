//! The versions, capabilities and extensions that a device takes, given its OpenCL C features and extensions.

use std::collections::BTreeSet;
use std::ffi::CStr;

use spirv::Capability::{self, *};

/// Major and minor.
pub const VERSIONS: [(u8, u8); 5] = [(1, 0), (1, 1), (1, 2), (1, 3), (1, 4)];

type Part = (&'static str, &'static [Capability], &'static [&'static CStr]);

const ALWAYS: Part = (
    "",
    &[Addresses, Linkage, Kernel, Vector16, Float16Buffer, Int64, Int16, Int8],
    &[c"SPV_KHR_linkonce_odr", c"SPV_KHR_no_integer_wrap_decoration", c"SPV_KHR_non_semantic_info"],
);

const FLOAT_ADD: &CStr = c"SPV_EXT_shader_atomic_float_add";
const FLOAT_MIN_MAX: &CStr = c"SPV_EXT_shader_atomic_float_min_max";

const OPTIONAL: &[Part] = &[
    ("__opencl_c_images", &[ImageBasic, LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer], &[]),
    ("__opencl_c_read_write_images", &[ImageReadWrite], &[]),
    ("__opencl_c_generic_address_space", &[GenericPointer], &[]),
    ("__opencl_c_work_group_collective_functions", &[Groups], &[]),
    ("__opencl_c_subgroups", &[Groups, SubgroupDispatch], &[]),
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
    OPTIONAL.iter().filter(|part| features.iter().any(|feature| feature == part.0)).chain([&ALWAYS])
}

/// By number, in order.
pub fn capabilities(features: &[String]) -> Vec<u32> {
    let numbers = parts(features).flat_map(|part| part.1).map(|&capability| capability as u32);
    BTreeSet::from_iter(numbers).into_iter().collect()
}

pub fn extensions(features: &[String]) -> Vec<&'static CStr> {
    BTreeSet::from_iter(parts(features).flat_map(|part| part.2).copied()).into_iter().collect()
}
