//! What a GPU offers.

use ferrocl_abi::launch::Grid;
use ferrocl_abi::vulkan::{Arithmetic, Profile};
use ferrocl_device::{
    Addressing, Capabilities, Description, DeviceKind, FloatCapabilities, ImageFormat, ImageSupport, Limits,
    MemoryModel,
};

use crate::driver::Physical;
use crate::memory::{self, MemoryTypes};

const MAX_PARAMETER_BYTES: u64 = 4096;
/// What OpenCL demands, and what the work-group functions keep for themselves where there is more.
const LEAST_LOCAL_BYTES: u64 = 32 << 10;
const RESERVED_LOCAL_BYTES: u64 = 1 << 10;
/// The freed blocks that are kept take at most so many bytes, and at most one part in so many of the GPU's memory.
const MAX_SPARE_BYTES: u64 = 1 << 30;
const SPARE_PART: u64 = 16;

pub fn describe(physical: &Physical, profile: &Profile, row_alignment: u64) -> Description {
    let (limits, types) = (&physical.properties.limits, MemoryTypes::of(physical));
    let memory_bytes = types.device_bytes(physical);
    let local_bytes = u64::from(profile.local_memory_bytes);
    let max_group_size = physical.max_group_size();
    let mut single_precision = floats(profile.single) | FloatCapabilities::CORRECTLY_ROUNDED_DIVIDE_SQRT;
    single_precision.set(FloatCapabilities::FMA, profile.single.contains(Arithmetic::FUSED_FMA));
    Description {
        kind: DeviceKind::Gpu,
        name: format!("{} (Vulkan)", physical.name()),
        // A program that finds a vendor's exact name reaches for the assembly and the queries of that vendor's driver.
        vendor: format!("{} (Vulkan)", vendor(physical.properties.vendor_id)),
        vendor_id: physical.properties.vendor_id,
        uuid: physical.version_1_1.device_uuid,
        pci_address: physical.pci_address(),
        nvidia: None,
        foreign: None,
        compute_units: physical.compute_units(),
        // Vulkan tells neither the clock nor the size of a cache.
        clock_megahertz: 0,
        features: profile.features(),
        capabilities: Capabilities::NON_UNIFORM_GROUPS | Capabilities::SPIRV | Capabilities::CXX,
        single_precision,
        half_precision: floats(profile.half),
        memory: MemoryModel {
            addressing: Addressing::Private,
            is_unified: types.is_unified,
            max_spare_bytes: MAX_SPARE_BYTES.min(memory_bytes / SPARE_PART),
            ..MemoryModel::default()
        },
        limits: Limits {
            global_memory_bytes: memory_bytes,
            max_allocation_bytes: (memory_bytes / 2).min(memory::largest_resource(physical.max_buffer_bytes())),
            cache_bytes: 0,
            cache_line_bytes: 64,
            local_memory_bytes: (local_bytes - RESERVED_LOCAL_BYTES).max(local_bytes.min(LEAST_LOCAL_BYTES)),
            constant_buffer_bytes: 64 << 10,
            printf_buffer_bytes: Grid::OUTPUT_WORDS,
            max_parameter_bytes: MAX_PARAMETER_BYTES,
            max_group_size: max_group_size.into(),
            max_group_sides: limits.max_compute_work_group_size.map(|side| side.min(max_group_size).into()),
            preferred_group_multiple: physical.version_1_1.subgroup_size.clamp(1, max_group_size).into(),
            vector_bytes: 0,
            sub_group_sizes: profile.sub_group_sizes().into_iter().map(u64::from).collect(),
        },
        // Kernels read pixels as plain memory, so Vulkan's limits on images matter only to the texture units.
        images: ImageSupport {
            formats: ImageFormat::built_in(),
            max_side_2d: 16384,
            max_side_3d: 2048,
            max_layers: 2048,
            max_buffer_pixels: 1 << 27,
            row_alignment,
        },
    }
}

fn floats(arithmetic: Arithmetic) -> FloatCapabilities {
    let has_denormals = arithmetic.contains(Arithmetic::KEEPS_DENORMALS);
    if has_denormals { FloatCapabilities::DENORMALS } else { FloatCapabilities::empty() }
}

/// By the PCI id, or by Khronos's own above 0x10000.
fn vendor(id: u32) -> &'static str {
    match id {
        0x1002 => "AMD",
        0x1010 => "Imagination",
        0x106b => "Apple",
        0x10de => "NVIDIA",
        0x13b5 => "Arm",
        0x14e4 => "Broadcom",
        0x5143 => "Qualcomm",
        0x8086 => "Intel",
        0x10005 => "Mesa",
        _ => "Unknown",
    }
}
