//! The optional parts of the language that each target offers.

use crate::message::Dialect;
use crate::target::Target;

const EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics \
    cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics \
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes \
    cl_khr_depth_images cl_khr_expect_assume cl_khr_extended_bit_ops cl_khr_integer_dot_product cl_khr_kernel_clock \
    cl_khr_subgroups cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot \
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative \
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_rotate cl_ext_float_atomics cl_intel_required_subgroup_size";

/// Each follows `__opencl_c_`.
const FEATURES: &str = "3d_image_writes atomic_order_acq_rel atomic_order_seq_cst atomic_scope_device \
    atomic_scope_all_devices fp64 generic_address_space images int64 program_scope_global_variables \
    read_write_images subgroups work_group_collective_functions integer_dot_product_input_4x8bit \
    integer_dot_product_input_4x8bit_packed kernel_clock_scope_device kernel_clock_scope_work_group \
    kernel_clock_scope_sub_group";
const CPU_FEATURES: [&str; 2] = ["pipes", "device_enqueue"];

impl Target {
    pub fn dialect(&self) -> Dialect {
        let mut features: Vec<_> = EXTENSIONS.split_whitespace().map(String::from).collect();
        features.extend(FEATURES.split_whitespace().map(|name| format!("__opencl_c_{name}")));
        for space in ["global", "local"] {
            features.push(format!("__opencl_c_ext_fp16_{space}_atomic_load_store"));
            for bits in [16, 32, 64] {
                features
                    .extend(["add", "min_max"].map(|kind| format!("__opencl_c_ext_fp{bits}_{space}_atomic_{kind}")));
            }
        }
        if let Self::Cpu(_) = self {
            features.extend(CPU_FEATURES.map(|name| format!("__opencl_c_{name}")));
        }
        Dialect { features }
    }
}
