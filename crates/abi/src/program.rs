//! A compiled program: portable IR, and all that the driver may be asked about it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub kind: ProgramKind,
    pub options: String,
    /// LLVM bitcode for `spir64`. Built-in functions are still calls by their mangled names, and images, samplers,
    /// pipes, queues, events and reservations are `ptr addrspace(1)`.
    #[serde(with = "serde_bytes")]
    pub ir: Vec<u8>,
    /// Empty unless the program is executable.
    pub kernels: Vec<Kernel>,
    pub variables: Variables,
    pub refusals: Vec<Refusal>,
}

/// A kernel that was left out of an executable, since it needs something that the device lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub kernel: String,
    pub cause: String,
}

/// A hidden kernel of every executable with inline PTX, which holds all of those statements and is never launched. If
/// it assembles, so do they in their own kernels. If not, only those kernels can tell.
pub const PTX_PROBE: &str = "__ferrocl_ptx_probe";

/// The linker adds this to the options of an executable whose IR describes its variables, as `-g` makes it.
pub const DEBUG_MARK: &str = "-ferrocl-has-debug-information";

impl Program {
    pub fn has_option(&self, option: &str) -> bool {
        self.options.split_whitespace().any(|word| word == option)
    }

    pub fn has_debug_information(&self) -> bool {
        self.has_option(DEBUG_MARK)
    }

    /// The index of the [`PTX_PROBE`].
    pub fn ptx_probe(&self) -> Option<usize> {
        self.kernels.iter().position(|kernel| kernel.hidden && kernel.name == PTX_PROBE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProgramKind {
    Object,
    Library,
    Executable,
}

/// The block that holds the program-scope and `static` variables, one per built program and device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variables {
    pub size: u64,
    pub alignment: u64,
    /// A hidden kernel that one work-item runs on the zeroed block before any other kernel.
    pub initializer: Option<String>,
    /// A hidden kernel that one work-item runs when the program is released.
    pub finalizer: Option<String>,
    pub named: Vec<NamedVariable>,
}

/// A variable that the host can ask for by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedVariable {
    pub name: String,
    /// In the block.
    pub offset: u64,
    pub size: u64,
    pub host_reads: bool,
    pub host_writes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// Made by the compiler, and not listed to the host program.
    pub hidden: bool,
    /// Those that the kernel [declares](Self::declared_arguments), and then its [`members`](Self::members).
    pub arguments: Vec<Argument>,
    /// The size of the argument block.
    pub arguments_size: u32,
    /// The text of `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    pub required_local_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// Whether the local size must divide the global size.
    pub uniform_groups: bool,
    pub flushes_denormals: bool,
    /// Bytes of local variables declared in the kernel.
    pub local_bytes: u64,
    /// Bytes of private arrays of one work-item.
    pub private_bytes: u64,
    pub prints: bool,
    pub enqueues: bool,
    /// How many of the last arguments are pointers and integers inside an earlier one that is a struct. They lie within
    /// its bytes in the argument block and the host never sets them, but a version may rely on facts about them.
    pub members: u32,
}

impl Kernel {
    pub fn declared_arguments(&self) -> &[Argument] {
        &self.arguments[..self.arguments.len() - self.members as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub kind: ArgumentKind,
    /// Where the value lies in the argument block. All but `ArgumentKind::Value` take eight bytes.
    pub offset: u32,
    pub size: u32,
    /// Absent where SPIR-V does not carry it.
    pub info: Option<ArgumentInfo>,
}

/// What an argument is, and so what its place in the argument block holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgumentKind {
    /// The bytes of a scalar, vector or struct.
    Value { integer: bool },
    /// An address.
    Global,
    /// An address.
    Constant,
    /// An offset into the work-group's local memory, a multiple of 128.
    Local,
    /// The address of an [`Image`](crate::launch::Image).
    Image { shape: ImageShape, access: Access },
    /// The sampler's `CLK_*` flags, as OpenCL C spells a sampler constant.
    Sampler,
    /// The address of a [`Pipe`](crate::launch::Pipe).
    Pipe { access: Access },
    /// A token for a device queue.
    Queue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageShape {
    Image1d,
    Image1dBuffer,
    Image1dArray,
    Image2d,
    Image2dArray,
    Image2dDepth,
    Image2dArrayDepth,
    Image3d,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// The source's description of an argument, for `clGetKernelArgInfo`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ArgumentInfo {
    pub name: String,
    pub type_name: String,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}
