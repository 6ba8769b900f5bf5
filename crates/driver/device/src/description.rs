//! The facts about a device from which the runtime answers every query.

use ferrocl_abi::message::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cpu,
    Gpu,
}

#[derive(Clone, Debug)]
pub struct Description {
    pub kind: DeviceKind,
    pub name: String,
    pub vendor: String,
    pub vendor_id: u32,
    pub uuid: [u8; 16],
    /// The extensions and `__opencl_c_*` features that kernels may use. The runtime derives the matching device
    /// capabilities (images, pipes, device queues, `half`, `double`, sub-groups, atomic orders and scopes) from them,
    /// and adds the extensions that need nothing from a kernel.
    pub dialect: Dialect,
    pub compute_units: u32,
    pub clock_megahertz: u32,
    /// Whether kernels reach any host address, with atomics. Such a device keeps buffers in host memory, offers every
    /// level of shared virtual memory, runs native kernels and can be split into sub-devices.
    pub shares_host_memory: bool,
    /// Whether it has [managed memory](crate::Residence::Managed), which the host may touch while kernels run.
    pub has_managed_memory: bool,
    pub global_memory_bytes: u64,
    pub max_allocation_bytes: u64,
    pub cache_bytes: u64,
    pub cache_line_bytes: u32,
    pub local_memory_bytes: u64,
    pub constant_buffer_bytes: u64,
    pub printf_buffer_bytes: u64,
    pub max_parameter_bytes: u64,
    pub max_group_size: u64,
    pub max_group_sides: [u64; 3],
    pub preferred_group_multiple: u64,
    /// The bytes of a native vector, or zero if the device is scalar.
    pub vector_bytes: u32,
    pub has_fma: bool,
    /// What `intel_reqd_sub_group_size` accepts, from small to large.
    pub sub_group_sizes: Vec<u64>,
    /// Without meaning unless the dialect has `__opencl_c_images`.
    pub images: ImageLimits,
}

#[derive(Clone, Copy, Debug)]
pub struct ImageLimits {
    pub max_side_2d: u64,
    pub max_side_3d: u64,
    pub max_layers: u64,
    pub max_buffer_pixels: u64,
    /// Rows of the images that the driver lays out start at multiples of this many bytes, a power of two.
    pub row_alignment: u64,
}

impl Description {
    /// Whether the dialect has this extension or feature.
    pub fn has(&self, feature: &str) -> bool {
        self.dialect.features.iter().any(|name| name == feature)
    }
}
