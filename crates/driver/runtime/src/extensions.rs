//! The extensions that the platform and its devices offer.

use std::collections::BTreeSet;

use crate::Device;

/// Those that every device has, because they ask nothing special of it.
pub const COMMON: &[&str] = &[
    "cl_ext_buffer_device_address",
    "cl_ext_cxx_for_opencl",
    "cl_intel_unified_shared_memory",
    "cl_khr_command_buffer",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_extended_versioning",
    "cl_khr_gl_event",
    "cl_khr_gl_sharing",
    "cl_khr_icd",
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
    "cl_khr_suggested_local_work_size",
];

const WITH_IMAGES: &[&str] = &["cl_khr_depth_images", "cl_khr_image2d_from_buffer"];

pub fn of(device: &Device) -> BTreeSet<&str> {
    let in_kernels = device.description().dialect.features.iter().map(String::as_str);
    let with_images = if device.has_images() { WITH_IMAGES } else { &[] };
    in_kernels.filter(|name| name.starts_with("cl_")).chain(COMMON.iter().chain(with_images).copied()).collect()
}

/// Major, minor and patch.
pub fn version(name: &str) -> (u32, u32, u32) {
    match name {
        "cl_khr_command_buffer" => (0, 9, 8),
        "cl_khr_integer_dot_product" => (2, 0, 0),
        "cl_intel_unified_shared_memory" => (1, 1, 0),
        "cl_ext_buffer_device_address" => (1, 0, 2),
        _ => (1, 0, 0),
    }
}
