//! What the CPU device offers.

use ferrocl_abi::message::Dialect;
use ferrocl_abi::target::CpuLevel;
use ferrocl_device::compiler::cache::Key;
use ferrocl_device::{Description, DeviceKind, ImageLimits};

use crate::host;

pub const MAX_GROUP_SIZE: u64 = 4096;
pub const LOCAL_MEMORY_BYTES: u64 = 256 << 10;

const EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics \
    cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics \
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes \
    cl_khr_depth_images cl_khr_expect_assume cl_khr_extended_bit_ops cl_khr_integer_dot_product cl_khr_kernel_clock \
    cl_khr_subgroups cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot \
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative \
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_rotate cl_ext_float_atomics cl_intel_required_subgroup_size";

/// Each follows `__opencl_c_`.
const FEATURES: &str = "3d_image_writes atomic_order_acq_rel atomic_order_seq_cst atomic_scope_device \
    atomic_scope_all_devices fp64 generic_address_space images int64 pipes program_scope_global_variables \
    read_write_images subgroups work_group_collective_functions integer_dot_product_input_4x8bit \
    integer_dot_product_input_4x8bit_packed kernel_clock_scope_device kernel_clock_scope_work_group \
    kernel_clock_scope_sub_group";

fn dialect() -> Dialect {
    let mut features: Vec<_> = EXTENSIONS.split_whitespace().map(String::from).collect();
    features.extend(FEATURES.split_whitespace().map(|name| format!("__opencl_c_{name}")));
    for space in ["global", "local"] {
        features.push(format!("__opencl_c_ext_fp16_{space}_atomic_load_store"));
        for bits in [16, 32, 64] {
            features.extend(["add", "min_max"].map(|kind| format!("__opencl_c_ext_fp{bits}_{space}_atomic_{kind}")));
        }
    }
    Dialect { features }
}

/// The PCI vendor id.
fn vendor_id(vendor: &str) -> u32 {
    match vendor {
        "GenuineIntel" => 0x8086,
        "AuthenticAMD" => 0x1022,
        "HygonGenuine" => 0x1d94,
        _ => 0x1d17,
    }
}

pub fn describe(level: CpuLevel) -> Description {
    let (name, vendor, memory) = (host::name(), host::vendor(), host::memory_bytes());
    let max_allocation_bytes = (memory / 2) & !0xf_ffff;
    Description {
        kind: DeviceKind::Cpu,
        uuid: Key::of(&("cpu", &name, &vendor)).uuid(),
        vendor_id: vendor_id(&vendor),
        name,
        vendor,
        dialect: dialect(),
        compute_units: host::units(),
        clock_megahertz: host::megahertz().unwrap_or(0),
        shares_host_memory: true,
        global_memory_bytes: memory,
        max_allocation_bytes,
        cache_bytes: host::cache_bytes(),
        cache_line_bytes: 64,
        local_memory_bytes: LOCAL_MEMORY_BYTES,
        constant_buffer_bytes: max_allocation_bytes.min(128 << 20),
        printf_buffer_bytes: 16 << 20,
        max_parameter_bytes: 4096,
        max_group_size: MAX_GROUP_SIZE,
        max_group_sides: [MAX_GROUP_SIZE; 3],
        preferred_group_multiple: level.lanes().into(),
        vector_bytes: level.lanes() * 4,
        has_fma: level >= CpuLevel::V3,
        sub_group_sizes: vec![4, 8, 16, 32],
        images: ImageLimits {
            max_side_2d: 16384,
            max_side_3d: 2048,
            max_layers: 2048,
            max_buffer_pixels: (max_allocation_bytes / 16).min(1 << 28),
            row_alignment: 1,
        },
    }
}
