//! The answers to `clGetDeviceInfo`, by topic.

use std::ffi::{CStr, CString};

use ferrocl_abi::target::WARP;
use ferrocl_device::{
    ALIGNMENT, Capabilities, DeviceKind, Features, FloatCapabilities, PciAddress, Svm, Usm, UsmAccess,
};
use ferrocl_runtime::{MutableCommand, extensions};

use crate::info::Version;
use crate::platform;
use crate::prelude::*;

const DRIVER_UUID: [u8; 16] = *b"Ferrocl driver\0\x01";
/// The date of no release of the tests: Khronos has not certified the driver.
const CONFORMANCE_VERSION: &str = "v0000-01-01-00";
/// Images, samplers, pipes and constant buffers are all plain arguments, and only their total size has a limit.
const MOST_ARGUMENTS_OF_A_KIND: u32 = 128;

// The bindings lack `cl_ext_float_atomics`.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: u32 = 0x4233;
const FP_ATOMIC_LOAD_STORE: u64 = 1;
const FP_ATOMIC_ADD: u64 = 2;
const FP_ATOMIC_MIN_MAX: u64 = 4;
const FP_ATOMIC_LOCAL_SHIFT: u32 = 16;
// NVIDIA's driver answers these with `cl_nv_device_attribute_query`, though its text lacks them.
const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: u32 = 0x4007;
const CL_DEVICE_PCI_BUS_ID_NV: u32 = 0x4008;
const CL_DEVICE_PCI_SLOT_ID_NV: u32 = 0x4009;
const CL_DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400A;

queries!(
    fn clGetDeviceInfo(device: Ref<Device>, name: u32) -> Result<Info> {
        let device = device.get()?;
        let topics = [foreign, identity, language, execution, arithmetic, memory, images, queues, nvidia];
        topics.iter().find_map(|topic| topic(&device, name)).ok_or(UNKNOWN_QUERY)
    }
);

/// Zero stands for a feature that the device lacks.
fn limit<T: Default + Into<Info>>(is_offered: bool, value: T) -> Info {
    if is_offered { value } else { T::default() }.into()
}

/// What another vendor's driver has to say for its device.
fn foreign(device: &Arc<Device>, name: u32) -> Option<Info> {
    let foreign = device.description().foreign.as_ref()?;
    // The description lasts as long as the process.
    let addresses = |names: &[CString]| Info::list(names.iter().map(|name| name.as_ptr().expose_provenance()));
    let version = |name: &str| {
        let own = foreign.extensions.iter().find(|(own, _)| own == name);
        own.map_or_else(|| Version::of_extension(name), |&(_, packed)| Version::unpack(packed))
    };
    Some(match name {
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Info::list(extensions::of(device).iter().map(|&it| (it, version(it)))),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => addresses(&foreign.spirv_instruction_sets),
        CL_DEVICE_SPIRV_EXTENSIONS => addresses(&foreign.spirv_extensions),
        _ => Info::Bytes(foreign.answer(name)?.into()),
    })
}

fn identity(device: &Arc<Device>, name: u32) -> Option<Info> {
    let facts = device.description();
    Some(match name {
        CL_DEVICE_TYPE => device.device_type().into(),
        CL_DEVICE_NAME => Info::text(&facts.name),
        CL_DEVICE_VENDOR => Info::text(&facts.vendor),
        CL_DEVICE_VENDOR_ID => facts.vendor_id.into(),
        CL_DEVICE_PLATFORM => (&platform::resolve(Handle::NULL).ok()?).into(),
        CL_DEVICE_PROFILE => Info::text(platform::PROFILE),
        CL_DEVICE_VERSION => Info::text(platform::VERSION),
        CL_DEVICE_NUMERIC_VERSION => platform::OPENCL.into(),
        CL_DRIVER_VERSION => Info::text(env!("CARGO_PKG_VERSION")),
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Info::text(CONFORMANCE_VERSION),
        CL_DEVICE_UUID => Info::list(facts.uuid),
        CL_DRIVER_UUID => Info::list(DRIVER_UUID),
        CL_DEVICE_PCI_BUS_INFO_KHR => {
            let PciAddress { domain, bus, device, function } = facts.pci_address?;
            Info::list([domain, bus, device, function])
        }
        CL_DEVICE_LUID_VALID => false.into(),
        CL_DEVICE_LUID => 0_u64.into(),
        CL_DEVICE_NODE_MASK => 0_u32.into(),
        CL_DEVICE_AVAILABLE => device.is_available().into(),
        CL_DEVICE_EXTENSIONS => Info::extension_names(extensions::of(device).iter().copied()),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Info::extension_versions(extensions::of(device).iter().copied()),
        CL_DEVICE_REFERENCE_COUNT => if device.parent.is_some() { device.references() } else { 1 }.into(),
        CL_DEVICE_PARENT_DEVICE => device.parent.as_ref().map(|(parent, _)| parent).into(),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => device.most_sub_devices().into(),
        CL_DEVICE_PARTITION_PROPERTIES if device.most_sub_devices() == 0 => 0_u64.into(),
        CL_DEVICE_PARTITION_PROPERTIES => {
            Info::list([CL_DEVICE_PARTITION_EQUALLY as u64, CL_DEVICE_PARTITION_BY_COUNTS as u64])
        }
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => 0_u64.into(),
        CL_DEVICE_PARTITION_TYPE => crate::device::partition_list(device),
        _ => return None,
    })
}

fn language(device: &Arc<Device>, name: u32) -> Option<Info> {
    let facts = device.description();
    let features = || facts.features.dialect().features;
    let has_all_of_version_2 = device.has_pipes() && device.has_device_queues();
    let has_spirv = facts.can(Capabilities::SPIRV);
    let spirv_versions = ferrocl_spirv::VERSIONS
        .into_iter()
        .filter(|_| has_spirv)
        .map(|(major, minor)| Version(major.into(), minor.into(), 0));
    let address = |text: &'static CStr| text.as_ptr().expose_provenance();
    Some(match name {
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => true.into(),
        CL_DEVICE_OPENCL_C_VERSION => Info::text(if has_all_of_version_2 { "OpenCL C 3.1 " } else { "OpenCL C 1.2 " }),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => {
            if has_all_of_version_2 { platform::OPENCL } else { Version(1, 2, 0) }.into()
        }
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let all = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)].into_iter();
            let offered = all.filter(|&(major, _)| major != 2 || has_all_of_version_2);
            Info::list(offered.map(|(major, minor)| ("OpenCL C", Version(major, minor, 0))))
        }
        CL_DEVICE_OPENCL_C_FEATURES => {
            let features = features();
            let names = features.iter().filter(|name| name.starts_with("__opencl_c_"));
            Info::list(names.map(|name| (name.as_str(), Version(3, 0, 0))))
        }
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT if facts.can(Capabilities::CXX) => Version(1, 0, 0).into(),
        CL_DEVICE_IL_VERSION => Info::text(
            spirv_versions
                .map(|Version(major, minor, _)| format!("SPIR-V_{major}.{minor}"))
                .collect::<Vec<_>>()
                .join(" "),
        ),
        CL_DEVICE_ILS_WITH_VERSION => Info::list(spirv_versions.map(|version| ("SPIR-V", version))),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS | CL_DEVICE_SPIRV_EXTENSIONS | CL_DEVICE_SPIRV_CAPABILITIES
            if !has_spirv =>
        {
            Info::words(&[])
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => address(c"OpenCL.std").into(),
        CL_DEVICE_SPIRV_EXTENSIONS => Info::list(ferrocl_spirv::extensions(&features()).into_iter().map(address)),
        CL_DEVICE_SPIRV_CAPABILITIES => Info::list(ferrocl_spirv::capabilities(&features())),
        CL_DEVICE_BUILT_IN_KERNELS => Info::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Info::words(&[]),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => facts.has(Features::GENERIC_ADDRESS_SPACE).into(),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => facts.has(Features::WORK_GROUP_FUNCTIONS).into(),
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => limit(
            facts.has(Features::KERNEL_CLOCK),
            CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
        ),
        _ => return None,
    })
}

fn execution(device: &Arc<Device>, name: u32) -> Option<Info> {
    let facts = device.description();
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => device.compute_units().into(),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => facts.clock_megahertz.into(),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3_u32.into(),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => facts.limits.max_group_size.into(),
        CL_DEVICE_MAX_WORK_GROUP_SIZES => Info::list(facts.limits.max_group_sides),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => facts.limits.preferred_group_multiple.into(),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => facts.can(Capabilities::NON_UNIFORM_GROUPS).into(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            let smallest = facts.limits.sub_group_sizes.first();
            smallest.map_or(0, |size| (facts.limits.max_group_size / size) as u32).into()
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => facts.has(Features::SUB_GROUP_PROGRESS).into(),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => Info::words(&facts.limits.sub_group_sizes),
        CL_DEVICE_MAX_PARAMETER_SIZE => facts.limits.max_parameter_bytes.into(),
        CL_DEVICE_MAX_CONSTANT_ARGS => MOST_ARGUMENTS_OF_A_KIND.into(),
        CL_DEVICE_PRINTF_BUFFER_SIZE => facts.limits.printf_buffer_bytes.into(),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1_u64.into(),
        CL_DEVICE_EXECUTION_CAPABILITIES => {
            Info::bits([(true, CL_EXEC_KERNEL), (facts.can(Capabilities::NATIVE_KERNELS), CL_EXEC_NATIVE_KERNEL)])
        }
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => false.into(),
        _ => return None,
    })
}

fn float_config(capabilities: FloatCapabilities) -> Info {
    let has = |capability| capabilities.contains(capability);
    Info::bits([
        (true, CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST),
        (has(FloatCapabilities::DENORMALS), CL_FP_DENORM),
        (has(FloatCapabilities::DIRECTED_ROUNDING), CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF),
        (has(FloatCapabilities::FMA), CL_FP_FMA),
        (has(FloatCapabilities::CORRECTLY_ROUNDED_DIVIDE_SQRT), CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
    ])
}

fn arithmetic(device: &Arc<Device>, name: u32) -> Option<Info> {
    const FP_ATOMICS: u64 = FP_ATOMIC_LOAD_STORE | FP_ATOMIC_ADD | FP_ATOMIC_MIN_MAX;
    let facts = device.description();
    let (has_half, has_double) = (facts.has(Features::FP16), facts.has(Features::FP64));
    let width = |bytes: u32| (facts.limits.vector_bytes / bytes).clamp(1, 16);
    let float_atomics = |has_type: bool| {
        limit(has_type && facts.has(Features::FLOAT_ATOMICS), FP_ATOMICS | FP_ATOMICS << FP_ATOMIC_LOCAL_SHIFT)
    };
    Some(match name {
        // Work-items fill the lanes, so a kernel gains nothing from vectors of its own.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT => 1_u32.into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => limit(has_half, 1_u32),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => limit(has_double, 1_u32),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => width(1).into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => width(2).into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => limit(has_half, width(2)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => width(4).into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => width(8).into(),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => limit(has_double, width(8)),
        CL_DEVICE_SINGLE_FP_CONFIG => float_config(facts.single_precision),
        CL_DEVICE_HALF_FP_CONFIG if has_half => float_config(facts.half_precision),
        CL_DEVICE_DOUBLE_FP_CONFIG if has_double => {
            float_config(FloatCapabilities::DENORMALS | FloatCapabilities::DIRECTED_ROUNDING | FloatCapabilities::FMA)
        }
        CL_DEVICE_HALF_FP_CONFIG | CL_DEVICE_DOUBLE_FP_CONFIG => 0_u64.into(),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(has_half),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(true),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(has_double),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => limit(
            facts.has(Features::INTEGER_DOT_PRODUCT),
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => Info::list([false; 6]),
        _ => return None,
    })
}

fn memory(device: &Arc<Device>, name: u32) -> Option<Info> {
    let facts = device.description();
    let usm = |kind: fn(Usm) -> UsmAccess| {
        let access = facts.memory.usm.map(kind).unwrap_or_default();
        Info::bits([
            (access.contains(UsmAccess::ACCESS), CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL),
            (access.contains(UsmAccess::ATOMIC), CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL),
            (access.contains(UsmAccess::CONCURRENT), CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL),
            (access.contains(UsmAccess::CONCURRENT_ATOMIC), CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL),
        ])
    };
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => u64::BITS.into(),
        CL_DEVICE_ENDIAN_LITTLE => true.into(),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => false.into(),
        CL_DEVICE_HOST_UNIFIED_MEMORY => facts.memory.is_unified.into(),
        CL_DEVICE_GLOBAL_MEM_SIZE => facts.limits.global_memory_bytes.into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => facts.limits.max_allocation_bytes.into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => ((facts.sub_buffer_alignment() * 8) as u32).into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => (ALIGNMENT as u32).into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE.into(),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => facts.limits.cache_line_bytes.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => facts.limits.cache_bytes.into(),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => facts.limits.constant_buffer_bytes.into(),
        CL_DEVICE_LOCAL_MEM_TYPE => if facts.kind == DeviceKind::Cpu { CL_GLOBAL } else { CL_LOCAL }.into(),
        CL_DEVICE_LOCAL_MEM_SIZE => facts.limits.local_memory_bytes.into(),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            limit(facts.has(Features::PROGRAM_VARIABLES), 16_u64 << 20)
        }
        CL_DEVICE_SVM_CAPABILITIES => Info::bits([
            (device.svm().contains(Svm::COARSE_GRAIN_BUFFER), CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
            (device.svm().contains(Svm::FINE_GRAIN_BUFFER), CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
            (device.svm().contains(Svm::FINE_GRAIN_SYSTEM), CL_DEVICE_SVM_FINE_GRAIN_SYSTEM),
            (device.svm().contains(Svm::ATOMICS), CL_DEVICE_SVM_ATOMICS),
        ]),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0_u32.into(),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES | CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => Info::bits([
            (true, CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP),
            (
                name == CL_DEVICE_ATOMIC_FENCE_CAPABILITIES,
                CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM | CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
            ),
            (facts.has(Features::ATOMIC_ORDER_ACQ_REL), CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
            (facts.has(Features::ATOMIC_ORDER_SEQ_CST), CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
            (facts.has(Features::ATOMIC_SCOPE_DEVICE), CL_DEVICE_ATOMIC_SCOPE_DEVICE),
            (facts.has(Features::ATOMIC_SCOPE_ALL_DEVICES), CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
        ]),
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => usm(|usm| usm.device),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => usm(|usm| usm.host),
        CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => usm(|usm| usm.shared),
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => usm(|usm| usm.system),
        CL_DEVICE_PIPE_SUPPORT => device.has_pipes().into(),
        CL_DEVICE_MAX_PIPE_ARGS => limit(device.has_pipes(), MOST_ARGUMENTS_OF_A_KIND),
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => limit(device.has_pipes(), 16_u32),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => limit(device.has_pipes(), Memory::MAX_PIPE_PACKET_BYTES),
        _ => return None,
    })
}

fn images(device: &Arc<Device>, name: u32) -> Option<Info> {
    let (limits, has) = (&device.description().images, device.has_images());
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => has.into(),
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_SAMPLERS => {
            limit(has, MOST_ARGUMENTS_OF_A_KIND)
        }
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            limit(device.description().has(Features::READ_WRITE_IMAGES), MOST_ARGUMENTS_OF_A_KIND)
        }
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => limit(has, limits.max_side_2d),
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => limit(has, limits.max_side_3d),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => limit(has, limits.max_buffer_pixels),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => limit(has, limits.max_layers),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => limit(has, 1_u32),
        _ => return None,
    })
}

fn queues(device: &Arc<Device>, name: u32) -> Option<Info> {
    let has = device.has_device_queues();
    Some(match name {
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES | CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            Queue::HOST_PROPERTIES.into()
        }
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0_u64.into(),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => Info::bits([
            (true, CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR),
            (has, CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR),
        ]),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => MutableCommand::ALL_FIELDS.into(),
        CL_DEVICE_SEMAPHORE_TYPES_KHR => CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            limit(has, CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => limit(has, Queue::HOST_PROPERTIES),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => limit(has, Queue::PREFERRED_DEVICE_QUEUE_SIZE),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => limit(has, Queue::MAX_DEVICE_QUEUE_SIZE),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => limit(has, 64_u32),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => limit(has, 1_u32 << 16),
        _ => return None,
    })
}

fn nvidia(device: &Arc<Device>, name: u32) -> Option<Info> {
    let facts = device.description();
    let attributes = facts.nvidia?;
    Some(match name {
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV => (attributes.compute_capability / 10).into(),
        CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV => (attributes.compute_capability % 10).into(),
        CL_DEVICE_REGISTERS_PER_BLOCK_NV => attributes.registers_per_block.into(),
        CL_DEVICE_WARP_SIZE_NV => WARP.into(),
        CL_DEVICE_GPU_OVERLAP_NV => (attributes.copy_engines > 0).into(),
        CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV => attributes.has_watchdog.into(),
        CL_DEVICE_INTEGRATED_MEMORY_NV => attributes.is_integrated.into(),
        CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV => attributes.copy_engines.into(),
        CL_DEVICE_PCI_DOMAIN_ID_NV => facts.pci_address?.domain.into(),
        CL_DEVICE_PCI_BUS_ID_NV => facts.pci_address?.bus.into(),
        CL_DEVICE_PCI_SLOT_ID_NV => facts.pci_address?.device.into(),
        _ => return None,
    })
}
