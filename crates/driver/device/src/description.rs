//! The facts about a device from which the runtime answers every query, and by which it refuses what a device lacks.

use bitflags::bitflags;
use serde::{Deserialize, Serialize};

use crate::grid::Geometry;
use crate::{Features, Foreign, ImageSupport};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeviceKind {
    Cpu,
    Gpu,
    Accelerator,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub kind: DeviceKind,
    pub name: String,
    pub vendor: String,
    pub vendor_id: u32,
    pub uuid: [u8; 16],
    pub pci_address: Option<PciAddress>,
    pub nvidia: Option<NvidiaAttributes>,
    pub compute_units: u32,
    pub clock_megahertz: u32,
    /// What kernels may use. The compiler's dialect, and the matching extensions, follow from it.
    #[serde(with = "bits")]
    pub features: Features,
    #[serde(with = "bits")]
    pub capabilities: Capabilities,
    #[serde(with = "bits")]
    pub single_precision: FloatCapabilities,
    /// Without meaning unless the device has [`Features::FP16`]. For `double`, OpenCL leaves no choice.
    #[serde(with = "bits")]
    pub half_precision: FloatCapabilities,
    /// It holds for one machine, and so is not sent to another.
    #[serde(skip)]
    pub memory: MemoryModel,
    pub limits: Limits,
    /// Without meaning unless the device has [`Features::IMAGES`].
    pub images: ImageSupport,
    /// Present if another vendor's driver does the work.
    pub foreign: Option<Foreign>,
}

/// Flags travel as their bits.
mod bits {
    use bitflags::Flags;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(flags: &impl Flags<Bits = u32>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(flags.bits())
    }

    pub fn deserialize<'de, F: Flags<Bits = u32>, D: Deserializer<'de>>(deserializer: D) -> Result<F, D::Error> {
        u32::deserialize(deserializer).map(F::from_bits_truncate)
    }
}

impl Description {
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    pub fn can(&self, capabilities: Capabilities) -> bool {
        self.capabilities.contains(capabilities)
    }

    /// The bytes that the origin of a sub-buffer must be a multiple of.
    pub fn sub_buffer_alignment(&self) -> u64 {
        self.foreign.as_ref().map_or(0, |foreign| foreign.sub_buffer_alignment).max(crate::ALIGNMENT)
    }

    /// Whether the `ir` of a program binary is of the kind that the device loads.
    pub fn takes_ir(&self, ir: &[u8]) -> bool {
        match &self.foreign {
            Some(foreign) => ir.starts_with(&foreign.binary_tag),
            None => !ir.starts_with(Foreign::BINARY_PREFIX),
        }
    }

    /// For a GPU, whose preferred multiple of a group's size is its number of lanes.
    pub fn geometry(&self) -> Geometry {
        let Limits { preferred_group_multiple: lanes, max_group_size, max_group_sides, .. } = self.limits;
        Geometry { lanes, compute_units: self.compute_units, max_group_size, max_group_sides }
    }
}

/// Where a device sits on the PCI bus.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

/// What `cl_nv_device_attribute_query` tells beyond the rest of the description.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NvidiaAttributes {
    /// 90 stands for 9.0.
    pub compute_capability: u32,
    pub registers_per_block: u32,
    /// How many copies can run beside a kernel.
    pub copy_engines: u32,
    /// Whether a watchdog ends long kernels, as on a GPU that drives a display.
    pub has_watchdog: bool,
    pub is_integrated: bool,
}

bitflags! {
    /// What a device offers the host program, apart from the language.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Capabilities: u32 {
        /// The local size need not divide the global size.
        const NON_UNIFORM_GROUPS = 1 << 0;
        /// Functions of the host program can be enqueued.
        const NATIVE_KERNELS = 1 << 1;
        /// A command can be kept to some of the compute units.
        const SUB_DEVICES = 1 << 2;
        /// Its compiler takes SPIR-V.
        const SPIRV = 1 << 3;
        /// Its compiler takes C++ for OpenCL.
        const CXX = 1 << 4;
    }
}

bitflags! {
    /// What a floating-point type has beyond infinities, NaNs and rounding to nearest.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FloatCapabilities: u32 {
        const DENORMALS = 1 << 0;
        /// Rounding towards zero and towards the infinities.
        const DIRECTED_ROUNDING = 1 << 1;
        const FMA = 1 << 2;
        const CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 3;
    }
}

/// How a device's memory relates to the host's. The default is a device that shares nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryModel {
    pub addressing: Addressing,
    /// Whether the device and the host have the same physical memory.
    pub is_unified: bool,
    /// Empty unless the addressing [is shared](Addressing::is_shared).
    pub svm: Svm,
    /// Intel's unified shared memory. Absent unless the addressing [is shared](Addressing::is_shared).
    pub usm: Option<Usm>,
    /// Whether it has [managed memory](crate::Residence::Managed), which the host may touch while kernels run.
    pub has_managed_memory: bool,
    /// Whether new memory always holds zeros. A [`Heap`](crate::Heap) then allocates where it would have to clear.
    pub allocates_zeros: bool,
    /// How much freed memory a [`Heap`](crate::Heap) may keep for reuse.
    pub max_spare_bytes: u64,
}

impl MemoryModel {
    /// Whether each resource has a [host address](crate::Resource::host_address) beside the device's. The host sees a
    /// command's writes there once that has ended, and commands see what the host wrote before their submission.
    pub fn is_mapped(&self) -> bool {
        self.is_unified && self.addressing == Addressing::Private
    }
}

/// What the addresses of a device's resources mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Addressing {
    /// Resources have no addresses. Kernels reach only their arguments.
    #[default]
    Opaque,
    /// They mean something to this device's kernels alone.
    Private,
    /// They lie in the host's address space. Kernels also reach the host and managed memory that any device with the
    /// same name here has allocated.
    Shared(&'static str),
    /// Kernels reach any host address, so buffers stay in the host's memory.
    Host,
}

impl Addressing {
    /// Whether a pointer can mean the same on the host and on the device.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Shared(_) | Self::Host)
    }

    /// Whether kernels reach the host and managed memory of a device that has the `allocator`'s addressing.
    pub fn reaches(self, allocator: Self) -> bool {
        self == Self::Host || (self.is_shared() && self == allocator)
    }
}

bitflags! {
    /// The levels of shared virtual memory.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Svm: u32 {
        const COARSE_GRAIN_BUFFER = 1 << 0;
        const FINE_GRAIN_BUFFER = 1 << 1;
        const FINE_GRAIN_SYSTEM = 1 << 2;
        const ATOMICS = 1 << 3;
    }
}

/// What kernels can do with each kind of unified shared memory.
#[derive(Clone, Copy, Debug)]
pub struct Usm {
    pub device: UsmAccess,
    pub host: UsmAccess,
    pub shared: UsmAccess,
    pub system: UsmAccess,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct UsmAccess: u32 {
        const ACCESS = 1 << 0;
        const ATOMIC = 1 << 1;
        /// While the host or another device uses it too.
        const CONCURRENT = 1 << 2;
        const CONCURRENT_ATOMIC = 1 << 3;
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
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
    /// What `intel_reqd_sub_group_size` accepts, from small to large. Empty without [`Features::SUB_GROUPS`].
    pub sub_group_sizes: Vec<u64>,
}
