//! What a GPU offers.

use ferrocl_abi::launch::Grid;
use ferrocl_abi::target::{Target, WARP};
use ferrocl_device::{
    Addressing, Capabilities, Description, DeviceKind, FloatCapabilities, ImageFormat, ImageSupport, Limits,
    MemoryModel, NvidiaAttributes, PciAddress, Result, Svm, Usm, UsmAccess,
};

use crate::driver::{Attribute, CudaDevice};

/// These are the same on every GPU since Volta.
pub const MAX_GROUP_SIZE: u64 = 1024;
pub const MAX_GROUP_SIDES: [u64; 3] = [1024, 1024, 64];
pub const LOCAL_MEMORY_BYTES: u64 = 48 << 10;
/// A launch takes 4 KiB, with padding and the record of the grid.
const MAX_PARAMETER_BYTES: u64 = 3072;
/// The freed blocks that are kept take at most so many bytes, and at most one part in so many of the GPU's memory.
const MAX_SPARE_BYTES: u64 = 1 << 30;
const SPARE_PART: u64 = 16;

pub fn describe(cuda_device: &CudaDevice, compute_capability: u32) -> Result<Description> {
    let memory = cuda_device.memory_bytes()?;
    // Atomics do not reach across the bus.
    let over_bus = UsmAccess::ACCESS | UsmAccess::CONCURRENT;
    let has_managed_memory = cuda_device.attribute(Attribute::ConcurrentManagedAccess)? != 0;
    Ok(Description {
        kind: DeviceKind::Gpu,
        name: cuda_device.name()?,
        vendor: "NVIDIA Corporation".into(),
        vendor_id: 0x10de,
        uuid: cuda_device.uuid()?,
        pci_address: Some(PciAddress {
            domain: cuda_device.attribute(Attribute::PciDomain)?,
            bus: cuda_device.attribute(Attribute::PciBus)?,
            device: cuda_device.attribute(Attribute::PciDevice)?,
            // CUDA has no attribute for it. A card's later functions are its audio and USB.
            function: 0,
        }),
        nvidia: Some(NvidiaAttributes {
            compute_capability,
            registers_per_block: cuda_device.attribute(Attribute::RegistersPerBlock)?,
            copy_engines: cuda_device.attribute(Attribute::CopyEngines)?,
            has_watchdog: cuda_device.attribute(Attribute::Watchdog)? != 0,
            is_integrated: cuda_device.attribute(Attribute::Integrated)? != 0,
        }),
        foreign: None,
        compute_units: cuda_device.attribute(Attribute::Multiprocessors)?,
        clock_megahertz: cuda_device.attribute(Attribute::ClockKilohertz)? / 1000,
        features: Target::Nvidia { compute_capability }.features(),
        capabilities: Capabilities::NON_UNIFORM_GROUPS | Capabilities::SPIRV | Capabilities::CXX,
        single_precision: FloatCapabilities::all(),
        half_precision: FloatCapabilities::DENORMALS,
        memory: MemoryModel {
            addressing: Addressing::Shared("cuda"),
            is_unified: false,
            svm: Svm::COARSE_GRAIN_BUFFER | Svm::FINE_GRAIN_BUFFER,
            usm: Some(Usm {
                device: UsmAccess::ACCESS | UsmAccess::ATOMIC,
                host: over_bus,
                shared: if has_managed_memory { over_bus | UsmAccess::ATOMIC } else { over_bus },
                system: UsmAccess::empty(),
            }),
            has_managed_memory,
            allocates_zeros: false,
            max_spare_bytes: MAX_SPARE_BYTES.min(memory / SPARE_PART),
        },
        limits: Limits {
            global_memory_bytes: memory,
            max_allocation_bytes: memory / 4,
            cache_bytes: cuda_device.attribute(Attribute::CacheBytes)?.into(),
            cache_line_bytes: 128,
            local_memory_bytes: LOCAL_MEMORY_BYTES,
            constant_buffer_bytes: 64 << 10,
            printf_buffer_bytes: Grid::OUTPUT_WORDS,
            max_parameter_bytes: MAX_PARAMETER_BYTES,
            max_group_size: MAX_GROUP_SIZE,
            max_group_sides: MAX_GROUP_SIDES,
            preferred_group_multiple: WARP.into(),
            vector_bytes: 0,
            sub_group_sizes: ferrocl_abi::target::GPU_SUB_GROUP_SIZES.map(u64::from).into(),
        },
        images: ImageSupport {
            formats: ImageFormat::built_in(),
            max_side_2d: 32768,
            max_side_3d: 16384,
            max_layers: 2048,
            max_buffer_pixels: 1 << 28,
            row_alignment: cuda_device.attribute(Attribute::TexturePitchAlignment)?.into(),
        },
    })
}
