//! The queries that each kind of object answers.

use super::value::Words::{self, Choice, Flags};
use super::{Decode, Entry, NamedVersion, Property, Version};

const DEVICE_TYPES: Words = Flags("default cpu gpu accelerator custom");
const FLOATING_POINT: Words =
    Flags("denorm inf_nan round_to_nearest round_to_zero round_to_inf fma soft_float correctly_rounded_divide_sqrt");
const QUEUES: Words = Flags("out_of_order profiling on_device on_device_default");
const ATOMICS: Words = Flags("relaxed acq_rel seq_cst work_item work_group device all_devices");
const MEMORY: Words = Flags(
    "read_write write_only read_only use_host_ptr alloc_host_ptr copy_host_ptr - host_write_only host_read_only \
     host_no_access svm_fine_grain_buffer svm_atomics kernel_read_and_write",
);

macro_rules! tables {
    ($($module:ident $objects:literal $prefix:literal { $($name:ident: $type:ty = $id:ident $(=> $words:expr)?,)* })*) => {$(
        #[doc = concat!("The queries for ", $objects, ".")]
        pub mod $module {
            use super::*;

            /// Ties these queries to the objects that answer them.
            pub enum Kind {}

            $(
                #[doc = concat!("`", stringify!($id), "`")]
                // SAFETY: the tables leave out the one query that follows pointers.
                pub const $name: Property<Kind, $type> = unsafe { Property::new(opencl_sys::$id) };
            )*

            /// The names of all these queries, as `query` takes them.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            pub(crate) const PREFIX: &str = $prefix;
            pub(crate) const TABLE: &[Entry] = &[$(Entry {
                name: stringify!($name),
                id: opencl_sys::$id,
                decode: |bytes| <$type>::decode(bytes).map(Decode::into_value)$(.map(|value| $words.describe(value)))?,
            }),*];
        }
    )*

    /// For tools that see a program's own calls: the name in C of the query that has this number, and its answer.
    #[doc(hidden)]
    pub fn describe(id: u32, answer: &[u8]) -> Option<(&'static str, Option<super::Value>)> {
        let tables: &[(&[Entry], &[&str])] = &[$(($module::TABLE, &[$(stringify!($id)),*])),*];
        let (entry, name) = tables.iter().flat_map(|(table, names)| table.iter().zip(*names)).find(|it| it.0.id == id)?;
        Some((name, (entry.decode)(answer).ok()))
    }};
}

tables! {
    platform "platforms" "CL_PLATFORM_" {
        NAME: String = CL_PLATFORM_NAME,
        VENDOR: String = CL_PLATFORM_VENDOR,
        VERSION: String = CL_PLATFORM_VERSION,
        PROFILE: String = CL_PLATFORM_PROFILE,
        NUMERIC_VERSION: Version = CL_PLATFORM_NUMERIC_VERSION,
        EXTENSIONS: Vec<String> = CL_PLATFORM_EXTENSIONS,
        EXTENSIONS_WITH_VERSION: Vec<NamedVersion> = CL_PLATFORM_EXTENSIONS_WITH_VERSION,
        HOST_TIMER_RESOLUTION: u64 = CL_PLATFORM_HOST_TIMER_RESOLUTION,
        ICD_SUFFIX_KHR: String = CL_PLATFORM_ICD_SUFFIX_KHR,
    }
    device "devices" "CL_DEVICE_" {
        NAME: String = CL_DEVICE_NAME,
        VENDOR: String = CL_DEVICE_VENDOR,
        VERSION: String = CL_DEVICE_VERSION,
        DRIVER_VERSION: String = CL_DRIVER_VERSION,
        PROFILE: String = CL_DEVICE_PROFILE,
        OPENCL_C_VERSION: String = CL_DEVICE_OPENCL_C_VERSION,
        LATEST_CONFORMANCE_VERSION_PASSED: String = CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED,
        TYPE: u64 = CL_DEVICE_TYPE => DEVICE_TYPES,
        NUMERIC_VERSION: Version = CL_DEVICE_NUMERIC_VERSION,
        VENDOR_ID: u32 = CL_DEVICE_VENDOR_ID,
        MAX_COMPUTE_UNITS: u32 = CL_DEVICE_MAX_COMPUTE_UNITS,
        MAX_CLOCK_FREQUENCY: u32 = CL_DEVICE_MAX_CLOCK_FREQUENCY,
        ADDRESS_BITS: u32 = CL_DEVICE_ADDRESS_BITS,
        MAX_WORK_ITEM_DIMENSIONS: u32 = CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS,
        MAX_WORK_ITEM_SIZES: Vec<usize> = CL_DEVICE_MAX_WORK_ITEM_SIZES,
        MAX_WORK_GROUP_SIZE: usize = CL_DEVICE_MAX_WORK_GROUP_SIZE,
        PREFERRED_WORK_GROUP_SIZE_MULTIPLE: usize = CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
        MAX_NUM_SUB_GROUPS: u32 = CL_DEVICE_MAX_NUM_SUB_GROUPS,
        PREFERRED_VECTOR_WIDTH_CHAR: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR,
        PREFERRED_VECTOR_WIDTH_SHORT: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT,
        PREFERRED_VECTOR_WIDTH_INT: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT,
        PREFERRED_VECTOR_WIDTH_LONG: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG,
        PREFERRED_VECTOR_WIDTH_HALF: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
        PREFERRED_VECTOR_WIDTH_FLOAT: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
        PREFERRED_VECTOR_WIDTH_DOUBLE: u32 = CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
        NATIVE_VECTOR_WIDTH_CHAR: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR,
        NATIVE_VECTOR_WIDTH_SHORT: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT,
        NATIVE_VECTOR_WIDTH_INT: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_INT,
        NATIVE_VECTOR_WIDTH_LONG: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG,
        NATIVE_VECTOR_WIDTH_HALF: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF,
        NATIVE_VECTOR_WIDTH_FLOAT: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
        NATIVE_VECTOR_WIDTH_DOUBLE: u32 = CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
        HALF_FP_CONFIG: u64 = CL_DEVICE_HALF_FP_CONFIG => FLOATING_POINT,
        SINGLE_FP_CONFIG: u64 = CL_DEVICE_SINGLE_FP_CONFIG => FLOATING_POINT,
        DOUBLE_FP_CONFIG: u64 = CL_DEVICE_DOUBLE_FP_CONFIG => FLOATING_POINT,
        GLOBAL_MEM_SIZE: u64 = CL_DEVICE_GLOBAL_MEM_SIZE,
        MAX_MEM_ALLOC_SIZE: u64 = CL_DEVICE_MAX_MEM_ALLOC_SIZE,
        GLOBAL_MEM_CACHE_SIZE: u64 = CL_DEVICE_GLOBAL_MEM_CACHE_SIZE,
        LOCAL_MEM_SIZE: u64 = CL_DEVICE_LOCAL_MEM_SIZE,
        MAX_CONSTANT_BUFFER_SIZE: u64 = CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
        GLOBAL_MEM_CACHE_TYPE: u32 = CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Choice(0, "none read_only read_write"),
        LOCAL_MEM_TYPE: u32 = CL_DEVICE_LOCAL_MEM_TYPE => Choice(0, "none local global"),
        GLOBAL_MEM_CACHELINE_SIZE: u32 = CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE,
        MEM_BASE_ADDR_ALIGN: u32 = CL_DEVICE_MEM_BASE_ADDR_ALIGN,
        MAX_CONSTANT_ARGS: u32 = CL_DEVICE_MAX_CONSTANT_ARGS,
        PREFERRED_PLATFORM_ATOMIC_ALIGNMENT: u32 = CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT,
        PREFERRED_GLOBAL_ATOMIC_ALIGNMENT: u32 = CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT,
        PREFERRED_LOCAL_ATOMIC_ALIGNMENT: u32 = CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT,
        MAX_PARAMETER_SIZE: usize = CL_DEVICE_MAX_PARAMETER_SIZE,
        MAX_GLOBAL_VARIABLE_SIZE: usize = CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE,
        GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE: usize = CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE,
        PRINTF_BUFFER_SIZE: usize = CL_DEVICE_PRINTF_BUFFER_SIZE,
        PROFILING_TIMER_RESOLUTION: usize = CL_DEVICE_PROFILING_TIMER_RESOLUTION,
        AVAILABLE: bool = CL_DEVICE_AVAILABLE,
        COMPILER_AVAILABLE: bool = CL_DEVICE_COMPILER_AVAILABLE,
        LINKER_AVAILABLE: bool = CL_DEVICE_LINKER_AVAILABLE,
        ENDIAN_LITTLE: bool = CL_DEVICE_ENDIAN_LITTLE,
        ERROR_CORRECTION_SUPPORT: bool = CL_DEVICE_ERROR_CORRECTION_SUPPORT,
        HOST_UNIFIED_MEMORY: bool = CL_DEVICE_HOST_UNIFIED_MEMORY,
        PREFERRED_INTEROP_USER_SYNC: bool = CL_DEVICE_PREFERRED_INTEROP_USER_SYNC,
        NON_UNIFORM_WORK_GROUP_SUPPORT: bool = CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT,
        WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT: bool = CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT,
        GENERIC_ADDRESS_SPACE_SUPPORT: bool = CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT,
        SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS: bool = CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
        PIPE_SUPPORT: bool = CL_DEVICE_PIPE_SUPPORT,
        IMAGE_SUPPORT: bool = CL_DEVICE_IMAGE_SUPPORT,
        IMAGE2D_MAX_WIDTH: usize = CL_DEVICE_IMAGE2D_MAX_WIDTH,
        IMAGE2D_MAX_HEIGHT: usize = CL_DEVICE_IMAGE2D_MAX_HEIGHT,
        IMAGE3D_MAX_WIDTH: usize = CL_DEVICE_IMAGE3D_MAX_WIDTH,
        IMAGE3D_MAX_HEIGHT: usize = CL_DEVICE_IMAGE3D_MAX_HEIGHT,
        IMAGE3D_MAX_DEPTH: usize = CL_DEVICE_IMAGE3D_MAX_DEPTH,
        IMAGE_MAX_BUFFER_SIZE: usize = CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
        IMAGE_MAX_ARRAY_SIZE: usize = CL_DEVICE_IMAGE_MAX_ARRAY_SIZE,
        IMAGE_PITCH_ALIGNMENT: u32 = CL_DEVICE_IMAGE_PITCH_ALIGNMENT,
        IMAGE_BASE_ADDRESS_ALIGNMENT: u32 = CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT,
        MAX_READ_IMAGE_ARGS: u32 = CL_DEVICE_MAX_READ_IMAGE_ARGS,
        MAX_WRITE_IMAGE_ARGS: u32 = CL_DEVICE_MAX_WRITE_IMAGE_ARGS,
        MAX_READ_WRITE_IMAGE_ARGS: u32 = CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS,
        MAX_SAMPLERS: u32 = CL_DEVICE_MAX_SAMPLERS,
        MAX_PIPE_ARGS: u32 = CL_DEVICE_MAX_PIPE_ARGS,
        PIPE_MAX_ACTIVE_RESERVATIONS: u32 = CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS,
        PIPE_MAX_PACKET_SIZE: u32 = CL_DEVICE_PIPE_MAX_PACKET_SIZE,
        QUEUE_ON_DEVICE_PREFERRED_SIZE: u32 = CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE,
        QUEUE_ON_DEVICE_MAX_SIZE: u32 = CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
        MAX_ON_DEVICE_QUEUES: u32 = CL_DEVICE_MAX_ON_DEVICE_QUEUES,
        MAX_ON_DEVICE_EVENTS: u32 = CL_DEVICE_MAX_ON_DEVICE_EVENTS,
        PARTITION_MAX_SUB_DEVICES: u32 = CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
        REFERENCE_COUNT: u32 = CL_DEVICE_REFERENCE_COUNT,
        QUEUE_ON_HOST_PROPERTIES: u64 = CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => QUEUES,
        QUEUE_ON_DEVICE_PROPERTIES: u64 = CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => QUEUES,
        EXECUTION_CAPABILITIES: u64 = CL_DEVICE_EXECUTION_CAPABILITIES => Flags("kernel native_kernel"),
        DEVICE_ENQUEUE_CAPABILITIES: u64 = CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
            => Flags("supported replaceable_default"),
        SVM_CAPABILITIES: u64 = CL_DEVICE_SVM_CAPABILITIES
            => Flags("coarse_grain_buffer fine_grain_buffer fine_grain_system atomics"),
        ATOMIC_MEMORY_CAPABILITIES: u64 = CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ATOMICS,
        ATOMIC_FENCE_CAPABILITIES: u64 = CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => ATOMICS,
        PARTITION_AFFINITY_DOMAIN: u64 = CL_DEVICE_PARTITION_AFFINITY_DOMAIN
            => Flags("numa l4_cache l3_cache l2_cache l1_cache next_partitionable"),
        UUID: Vec<u8> = CL_DEVICE_UUID,
        EXTENSIONS: Vec<String> = CL_DEVICE_EXTENSIONS,
        IL_VERSION: Vec<String> = CL_DEVICE_IL_VERSION,
        BUILT_IN_KERNELS: Vec<String> = CL_DEVICE_BUILT_IN_KERNELS,
        EXTENSIONS_WITH_VERSION: Vec<NamedVersion> = CL_DEVICE_EXTENSIONS_WITH_VERSION,
        ILS_WITH_VERSION: Vec<NamedVersion> = CL_DEVICE_ILS_WITH_VERSION,
        BUILT_IN_KERNELS_WITH_VERSION: Vec<NamedVersion> = CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION,
        OPENCL_C_ALL_VERSIONS: Vec<NamedVersion> = CL_DEVICE_OPENCL_C_ALL_VERSIONS,
        OPENCL_C_FEATURES: Vec<NamedVersion> = CL_DEVICE_OPENCL_C_FEATURES,
    }
    context "contexts" "CL_CONTEXT_" {
        NUM_DEVICES: u32 = CL_CONTEXT_NUM_DEVICES,
        REFERENCE_COUNT: u32 = CL_CONTEXT_REFERENCE_COUNT,
        PROPERTIES: Vec<usize> = CL_CONTEXT_PROPERTIES,
    }
    queue "queues" "CL_QUEUE_" {
        PROPERTIES: u64 = CL_QUEUE_PROPERTIES => QUEUES,
        REFERENCE_COUNT: u32 = CL_QUEUE_REFERENCE_COUNT,
    }
    memory "buffers and images" "CL_MEM_" {
        TYPE: u32 = CL_MEM_TYPE
            => Choice(0x10f0, "buffer image2d image3d image2d_array image1d image1d_array image1d_buffer pipe"),
        FLAGS: u64 = CL_MEM_FLAGS => MEMORY,
        SIZE: usize = CL_MEM_SIZE,
        OFFSET: usize = CL_MEM_OFFSET,
        MAP_COUNT: u32 = CL_MEM_MAP_COUNT,
        REFERENCE_COUNT: u32 = CL_MEM_REFERENCE_COUNT,
        USES_SVM_POINTER: bool = CL_MEM_USES_SVM_POINTER,
    }
    sampler "samplers" "CL_SAMPLER_" {
        NORMALIZED_COORDS: bool = CL_SAMPLER_NORMALIZED_COORDS,
        ADDRESSING_MODE: u32 = CL_SAMPLER_ADDRESSING_MODE
            => Choice(0x1130, "none clamp_to_edge clamp repeat mirrored_repeat"),
        FILTER_MODE: u32 = CL_SAMPLER_FILTER_MODE => Choice(0x1140, "nearest linear"),
        REFERENCE_COUNT: u32 = CL_SAMPLER_REFERENCE_COUNT,
    }
    program "programs" "CL_PROGRAM_" {
        SOURCE: String = CL_PROGRAM_SOURCE,
        IL: Vec<u8> = CL_PROGRAM_IL,
        KERNEL_NAMES: Vec<String> = CL_PROGRAM_KERNEL_NAMES,
        NUM_KERNELS: usize = CL_PROGRAM_NUM_KERNELS,
        BINARY_SIZES: Vec<usize> = CL_PROGRAM_BINARY_SIZES,
        NUM_DEVICES: u32 = CL_PROGRAM_NUM_DEVICES,
        REFERENCE_COUNT: u32 = CL_PROGRAM_REFERENCE_COUNT,
    }
    kernel "kernels" "CL_KERNEL_" {
        FUNCTION_NAME: String = CL_KERNEL_FUNCTION_NAME,
        ATTRIBUTES: String = CL_KERNEL_ATTRIBUTES,
        NUM_ARGS: u32 = CL_KERNEL_NUM_ARGS,
        REFERENCE_COUNT: u32 = CL_KERNEL_REFERENCE_COUNT,
    }
    work_group "a kernel on one device" "CL_KERNEL_" {
        WORK_GROUP_SIZE: usize = CL_KERNEL_WORK_GROUP_SIZE,
        PREFERRED_WORK_GROUP_SIZE_MULTIPLE: usize = CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
        COMPILE_WORK_GROUP_SIZE: Vec<usize> = CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
        LOCAL_MEM_SIZE: u64 = CL_KERNEL_LOCAL_MEM_SIZE,
        PRIVATE_MEM_SIZE: u64 = CL_KERNEL_PRIVATE_MEM_SIZE,
    }
    event "events" "CL_EVENT_" {
        COMMAND_TYPE: u32 = CL_EVENT_COMMAND_TYPE,
        REFERENCE_COUNT: u32 = CL_EVENT_REFERENCE_COUNT,
    }
}
