//! What the CPU device offers.

use ferrocl_abi::target::{CpuLevel, Target};
use ferrocl_device::{
    Addressing, Capabilities, Description, DeviceKind, FloatCapabilities, ImageFormat, ImageSupport, Limits,
    MemoryModel, Svm, Usm, UsmAccess,
};
use ferrocl_jit::compiler::cache::Key;

use crate::{arch, host};

pub const MAX_GROUP_SIZE: u64 = 4096;
pub const LOCAL_MEMORY_BYTES: u64 = 256 << 10;
/// Using a released buffer again saves faulting it in and zeroing it. One of 256 MiB always goes back to the system.
const MAX_SPARE_BYTES: u64 = 255 << 20;

pub fn describe(level: CpuLevel) -> Description {
    let (name, vendor, memory) = (arch::name(), arch::vendor(), host::memory_bytes());
    let max_allocation_bytes = (memory / 2) & !0xf_ffff;
    let mut single_precision = FloatCapabilities::all();
    single_precision.set(FloatCapabilities::FMA, level.has_fma());
    let any = UsmAccess::all();
    Description {
        kind: DeviceKind::Cpu,
        uuid: Key::of(&("cpu", &name, &vendor)).uuid(),
        vendor_id: arch::vendor_id(),
        pci_address: None,
        nvidia: None,
        foreign: None,
        name,
        vendor,
        compute_units: host::units(),
        clock_megahertz: host::megahertz().unwrap_or(0),
        features: Target::Cpu(level.into()).features(),
        capabilities: Capabilities::all(),
        single_precision,
        half_precision: FloatCapabilities::DENORMALS,
        memory: MemoryModel {
            addressing: Addressing::Host,
            is_unified: true,
            svm: Svm::all(),
            usm: Some(Usm { device: any, host: any, shared: any, system: any }),
            has_managed_memory: false,
            allocates_zeros: true,
            max_spare_bytes: MAX_SPARE_BYTES,
        },
        limits: Limits {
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
            sub_group_sizes: vec![4, 8, 16, 32, 64],
        },
        images: ImageSupport {
            formats: ImageFormat::built_in(),
            max_side_2d: 16384,
            max_side_3d: 2048,
            max_layers: 2048,
            max_buffer_pixels: (max_allocation_bytes / 16).min(1 << 28),
            row_alignment: 1,
        },
    }
}
