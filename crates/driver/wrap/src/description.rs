//! What a wrapped device offers: all that its driver does, less what needs an address or an object that only that
//! driver can make.

use ferrocl_device::{
    Capabilities, Description, DeviceKind, Features, FloatCapabilities, Foreign, ImageSupport, Limits, MemoryModel,
    NvidiaAttributes, PciAddress,
};
use opencl_sys::*;

use crate::driver::{self, DeviceId, Query};
use crate::language::Language;

/// The freed blocks that are kept take at most so many bytes, and at most one part in so many of the device's memory.
const MAX_SPARE_BYTES: u64 = 256 << 20;
const SPARE_PART: u64 = 16;

// NVIDIA's driver answers these with `cl_nv_device_attribute_query`, though its text lacks them.
const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: u32 = 0x4007;
const CL_DEVICE_PCI_BUS_ID_NV: u32 = 0x4008;
const CL_DEVICE_PCI_SLOT_ID_NV: u32 = 0x4009;
const CL_DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400A;

/// Leaves out the image formats. `index` is the device's place in its platform.
pub fn describe(id: DeviceId, index: usize) -> Result<Description, String> {
    let language = Language::of(id)?;
    let needs = [
        (CL_DEVICE_AVAILABLE, "it is not available"),
        (CL_DEVICE_COMPILER_AVAILABLE, "it has no compiler"),
        (CL_DEVICE_ENDIAN_LITTLE, "it is big-endian"),
    ];
    if let Some((_, cause)) = needs.into_iter().find(|&(query, _)| !id.is_set(query)) {
        return Err(cause.into());
    }
    let (name, limits) = (id.text(CL_DEVICE_NAME)?, limits(id, &language)?);
    let identity = blake3::hash(format!("{}\0{name}", id.platform.text(CL_PLATFORM_NAME)?).as_bytes());
    let made_up_uuid = || {
        let hash = blake3::keyed_hash(identity.as_bytes(), &index.to_le_bytes());
        std::array::from_fn(|at| hash.as_bytes()[at])
    };
    let features = features(id, &language);
    let mut capabilities = Capabilities::empty();
    capabilities.set(Capabilities::SPIRV, language.takes_spirv);
    capabilities.set(Capabilities::CXX, language.has("cl_ext_cxx_for_opencl"));
    // OpenCL 2 has them without a query.
    capabilities.set(
        Capabilities::NON_UNIFORM_GROUPS,
        id.is_set(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) || language.version.0 == 2,
    );
    let max_spare_bytes = MAX_SPARE_BYTES.min(limits.global_memory_bytes / SPARE_PART);
    Ok(Description {
        kind: kind(id.value(CL_DEVICE_TYPE)?),
        name,
        vendor: id.text(CL_DEVICE_VENDOR)?,
        vendor_id: id.value(CL_DEVICE_VENDOR_ID)?,
        uuid: id.value(CL_DEVICE_UUID).unwrap_or_else(|_| made_up_uuid()),
        pci_address: pci_address(id, &language),
        nvidia: if language.has("cl_nv_device_attribute_query") { nvidia(id).ok() } else { None },
        compute_units: id.value::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1),
        clock_megahertz: id.value(CL_DEVICE_MAX_CLOCK_FREQUENCY)?,
        features,
        capabilities,
        single_precision: float_capabilities(id.value(CL_DEVICE_SINGLE_FP_CONFIG)?),
        half_precision: float_capabilities(id.value(CL_DEVICE_HALF_FP_CONFIG).unwrap_or(0)),
        memory: MemoryModel { max_spare_bytes, ..MemoryModel::default() },
        limits,
        images: if features.contains(Features::IMAGES) { images(id)? } else { ImageSupport::default() },
        foreign: Some(Foreign {
            sub_buffer_alignment: (id.value::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN)? / u8::BITS).into(),
            binary_tag: crate::compiler::binary_tag(identity.as_bytes()),
            ..language.offer(id)
        }),
    })
}

fn kind(bits: cl_device_type) -> DeviceKind {
    if bits & CL_DEVICE_TYPE_GPU != 0 {
        DeviceKind::Gpu
    } else if bits & CL_DEVICE_TYPE_CPU != 0 {
        DeviceKind::Cpu
    } else {
        DeviceKind::Accelerator
    }
}

/// Those that the runtime acts on. The driver itself answers the queries about the others.
fn features(id: DeviceId, language: &Language) -> Features {
    let has_variables = id.value::<u64>(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE).is_ok_and(|size| size > 0);
    let has_sub_groups = language.has_sub_groups;
    let offered = [
        (Features::FP16, language.has("cl_khr_fp16")),
        (Features::FP64, language.has("cl_khr_fp64")),
        (Features::IMAGES, id.is_set(CL_DEVICE_IMAGE_SUPPORT)),
        (Features::GENERIC_ADDRESS_SPACE, id.is_set(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT)),
        (Features::WORK_GROUP_FUNCTIONS, id.is_set(CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT)),
        (Features::PROGRAM_VARIABLES, has_variables),
        (Features::SUB_GROUPS, has_sub_groups),
        (Features::SUB_GROUP_PROGRESS, has_sub_groups && id.is_set(CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS)),
    ];
    offered.into_iter().filter(|(_, is_offered)| *is_offered).map(|(feature, _)| feature).collect()
}

fn float_capabilities(config: cl_device_fp_config) -> FloatCapabilities {
    let bits = [
        (FloatCapabilities::DENORMALS, CL_FP_DENORM),
        (FloatCapabilities::DIRECTED_ROUNDING, CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF),
        (FloatCapabilities::FMA, CL_FP_FMA),
        (FloatCapabilities::CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
    ];
    bits.into_iter().filter(|(_, bits)| config & bits == *bits).map(|(capability, _)| capability).collect()
}

fn limits(id: DeviceId, language: &Language) -> driver::Result<Limits> {
    let sides = id.list::<u64>(CL_DEVICE_MAX_WORK_GROUP_SIZES)?;
    let mut sub_group_sizes = Vec::new();
    if language.has_sub_groups && language.has("cl_intel_required_subgroup_size") {
        sub_group_sizes.extend(id.list::<u64>(CL_DEVICE_SUB_GROUP_SIZES_INTEL).into_iter().flatten());
        sub_group_sizes.retain(|&size| size > 0);
        sub_group_sizes.sort_unstable();
    }
    // An image takes its memory twice, and a process that exhausts the host's is killed with no error.
    let is_halved = id.is_set(CL_DEVICE_IMAGE_SUPPORT) && kind(id.value(CL_DEVICE_TYPE)?) == DeviceKind::Cpu;
    let global_memory_bytes = id.value::<u64>(CL_DEVICE_GLOBAL_MEM_SIZE)? / if is_halved { 2 } else { 1 };
    Ok(Limits {
        global_memory_bytes,
        max_allocation_bytes: global_memory_bytes.min(id.value(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?),
        cache_bytes: id.value(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)?,
        cache_line_bytes: id.value(CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE)?,
        local_memory_bytes: id.value(CL_DEVICE_LOCAL_MEM_SIZE)?,
        constant_buffer_bytes: id.value(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?,
        printf_buffer_bytes: id.value(CL_DEVICE_PRINTF_BUFFER_SIZE)?,
        max_parameter_bytes: id.value(CL_DEVICE_MAX_PARAMETER_SIZE)?,
        max_group_size: id.value(CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
        max_group_sides: std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(1)),
        preferred_group_multiple: id.value(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE).unwrap_or(1),
        vector_bytes: 0,
        sub_group_sizes,
    })
}

fn images(id: DeviceId) -> driver::Result<ImageSupport> {
    let least = |queries: &[u32]| queries.iter().try_fold(u64::MAX, |least, &query| Ok(least.min(id.value(query)?)));
    Ok(ImageSupport {
        formats: Vec::new(),
        max_side_2d: least(&[CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT])?,
        max_side_3d: least(&[CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH])?,
        max_layers: id.value(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE)?,
        max_buffer_pixels: id.value(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)?,
        row_alignment: 1,
    })
}

fn pci_address(id: DeviceId, language: &Language) -> Option<PciAddress> {
    let [domain, bus, device, function] = if language.has("cl_khr_pci_bus_info") {
        id.value(CL_DEVICE_PCI_BUS_INFO_KHR).ok()?
    } else if language.has("cl_nv_device_attribute_query") {
        let queries = [CL_DEVICE_PCI_DOMAIN_ID_NV, CL_DEVICE_PCI_BUS_ID_NV, CL_DEVICE_PCI_SLOT_ID_NV];
        let [domain, bus, slot] = queries.map(|query| id.value::<u32>(query).ok());
        [domain?, bus?, slot?, 0]
    } else {
        return None;
    };
    Some(PciAddress { domain, bus, device, function })
}

fn nvidia(id: DeviceId) -> driver::Result<NvidiaAttributes> {
    let word = |query| id.value::<u32>(query);
    Ok(NvidiaAttributes {
        compute_capability: 10 * word(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)?
            + word(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)?,
        registers_per_block: word(CL_DEVICE_REGISTERS_PER_BLOCK_NV)?,
        copy_engines: word(CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV).or_else(|_| word(CL_DEVICE_GPU_OVERLAP_NV))?,
        has_watchdog: id.is_set(CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV),
        is_integrated: id.is_set(CL_DEVICE_INTEGRATED_MEMORY_NV),
    })
}
