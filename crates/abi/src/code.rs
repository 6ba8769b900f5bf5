//! Machine code for one kernel: which [`Version`] the driver asks for, and the [`Code`] that the compiler answers with.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::optimization::Optimization;
use crate::vulkan::VulkanNeeds;

/// Buffers below this size and global ids below this value allow [`Facts::narrow`].
pub const NARROW_LIMIT: u64 = (1 << 31) - (1 << 26);

/// In generated PTX, each statement of inline PTX starts with this comment, followed by its file and line.
pub const PTX_SOURCE_COMMENT: &str = "// from ";

/// Which version of a kernel to generate. All versions give the same results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    /// What the code is specialized for. The other fields are tuning knobs, which say nothing about a launch.
    pub facts: Facts,
    pub tier: Tier,
    /// Forces how many work-items run as one: a power of two up to 64. On a CPU they are a gang, and one gives the
    /// scalar reference. On a GPU this is the factor of thread coarsening, which not every kernel allows.
    pub width: Option<u32>,
    /// The registers that a GPU thread should use, even at the cost of occupancy. It needs [`Facts::local_size`].
    pub registers: Option<u32>,
    /// A GPU kernel gives up loads that may pass its stores, if it can then [start early](GpuNeeds::dependent_launch).
    pub prefers_early_launch: bool,
    /// The code asks the driver before each access, as [`crate::check`] describes. Only for a CPU.
    pub checked: bool,
    /// Only for a CPU, and a program that [has debug information](crate::program::Program::has_debug_information).
    pub debugging: Option<Debugging>,
}

/// What a debugger needs of a version.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Debugging {
    /// Where the driver puts the [sources](Code::sources) whose names are relative.
    pub source_folder: String,
    /// Whether the code runs one work-item at a time, unoptimized and with all its variables in view. The version
    /// is then the default one in all else.
    pub shows_variables: bool,
}

impl Version {
    pub fn shows_variables(&self) -> bool {
        self.debugging.as_ref().is_some_and(|debugging| debugging.shows_variables)
    }

    /// Of the versions that a launch may use, the one with the highest rank is taken.
    pub fn rank(&self) -> (Tier, usize) {
        (self.tier, self.facts.count())
    }
}

/// What a version relies on. A launch may use it only if all of these are true of it. The default relies on nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    /// Every pointer argument points into an allocation smaller than [`NARROW_LIMIT`], and every global id is below it.
    pub narrow: bool,
    /// The enqueued local size, which also divides the global size.
    pub local_size: Option<[u32; 3]>,
    /// The launch has one dimension.
    pub one_dimensional: bool,
    /// Those global sizes of a launch in several dimensions that are below [`Facts::SHORT_SIDE`].
    pub short_sides: [Option<u32>; 3],
    /// No two pointer or image arguments overlap.
    pub disjoint: bool,
    /// Every pointer argument is a multiple of [`Facts::ALIGNMENT`].
    pub aligned: bool,
    /// Value and sampler arguments by index, with their bytes in the argument block.
    pub values: Vec<(u32, ByteBuf)>,
    /// Image arguments by index, with their [`Image::format`](crate::launch::Image::format).
    pub image_formats: Vec<(u32, u32)>,
}

impl Facts {
    pub const ALIGNMENT: u64 = 16;
    pub const SHORT_SIDE: u64 = 64;

    /// The dimension along which thread coarsening gives a GPU thread several work-items.
    pub fn coarsened_axis(&self) -> usize {
        usize::from(!self.one_dimensional)
    }

    /// Whether all of `other` are among these.
    pub fn implies(&self, other: &Self) -> bool {
        (self.narrow || !other.narrow)
            && (self.one_dimensional || !other.one_dimensional)
            && (self.disjoint || !other.disjoint)
            && (self.aligned || !other.aligned)
            && other.local_size.is_none_or(|size| self.local_size == Some(size))
            && (0..3).all(|axis| other.short_sides[axis].is_none_or(|size| self.short_sides[axis] == Some(size)))
            && other.values.iter().all(|value| self.values.contains(value))
            && other.image_formats.iter().all(|format| self.image_formats.contains(format))
    }

    /// Keeps only the facts that `other` has too.
    pub fn intersect(&mut self, other: &Self) {
        self.narrow &= other.narrow;
        self.one_dimensional &= other.one_dimensional;
        self.disjoint &= other.disjoint;
        self.aligned &= other.aligned;
        self.local_size.take_if(|size| other.local_size != Some(*size));
        for (side, other) in self.short_sides.iter_mut().zip(other.short_sides) {
            side.take_if(|size| other != Some(*size));
        }
        self.values.retain(|value| other.values.contains(value));
        self.image_formats.retain(|format| other.image_formats.contains(format));
    }

    pub fn count(&self) -> usize {
        let flags = [self.narrow, self.disjoint, self.aligned, self.one_dimensional, self.local_size.is_some()];
        let sizes = self.short_sides.map(|side| side.is_some());
        flags.into_iter().chain(sizes).filter(|&flag| flag).count() + self.values.len() + self.image_formats.len()
    }
}

/// The JIT's optimization level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Tier {
    /// Cheap to compile.
    #[default]
    Quick,
    /// Fast to run.
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Format {
    /// What the device loads: a shared object, PTX, or SPIR-V in little-endian words.
    Loadable,
    Assembly,
    LlvmIr,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// The symbol of the [`Entry`](crate::launch::Entry).
    pub entry: String,
    pub needs: Needs,
    pub headroom: Headroom,
    /// What the vectorizer decided.
    pub remarks: Vec<Remark>,
    pub optimizations: Vec<Optimization>,
    /// The files in which a CPU kernel has code, if the program holds their text. Remarks are about the first.
    pub sources: Vec<SourceText>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceText {
    pub name: String,
    /// Its lines end in LF.
    pub text: ByteBuf,
}

/// What another version could gain over this one, for the JIT's policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Headroom {
    /// The tier that the code was optimized for. Some kernels get the full one although the quick one was asked for.
    pub tier: Tier,
    /// The instructions of the kernel with its calls inlined, which tell how long a full version takes to make.
    pub instructions: u32,
    /// No other version would be enough faster to be worth the time that it takes to make.
    pub is_final: bool,
    /// Integer arguments that are a trip count, a divisor or a stride, and so gain most from [`Facts::values`].
    pub worth_specializing: Vec<u32>,
}

/// What a launch must provide, and what it is free to choose.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Needs {
    Cpu(CpuNeeds),
    Gpu(GpuNeeds),
    Vulkan(VulkanNeeds),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CpuNeeds {
    /// Local memory taken by the kernel's own variables. Local arguments follow it.
    pub local_bytes: u64,
    /// Private memory is `private_bytes + private_bytes_per_item × items`, where `items` is the size of a tile rounded
    /// up to a multiple of `item_multiple`.
    pub private_bytes: u64,
    pub private_bytes_per_item: u64,
    pub item_multiple: u32,
    /// The size of the arrays that lie on the thread's stack.
    pub stack_bytes: u64,
    /// Present if the kernel cannot tell which work-group an item is in, so that a launch may cut the range into any
    /// tiles. Their sides are best multiples of these.
    pub free_tiling: Option<[u32; 3]>,
    pub forms: Forms,
    pub privatizable: Vec<PrivatizableCounters>,
    /// Whether the work-groups should run in their order on one thread, so that a debugger can follow them.
    pub is_sequential: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct GpuNeeds {
    /// Local memory taken by those of the kernel's own variables that PTX does not declare. Local arguments follow it.
    pub local_bytes: u64,
    /// The kernel cannot tell which work-group an item is in, so a launch may choose any block size.
    pub free_tiling: bool,
    /// The kernel waits by itself for the one before it, and so allows CUDA's programmatic dependent launch.
    pub dependent_launch: bool,
    /// That would hold with [`Version::prefers_early_launch`].
    pub could_launch_early: bool,
    /// The kernel needs a [`Grid::trap_flag`](crate::launch::Grid::trap_flag).
    pub may_trap: bool,
    /// The most registers that the program's options allow a thread.
    pub register_limit: Option<u32>,
}

/// How CPU code runs the work-items of a tile.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// A gang at a time.
    Vector = 0,
    /// One at a time.
    Scalar = 1,
}

impl Form {
    pub fn other(self) -> Self {
        match self {
            Self::Vector => Self::Scalar,
            Self::Scalar => Self::Vector,
        }
    }
}

/// The forms that CPU code holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Forms {
    #[default]
    Vector,
    Scalar,
    /// Only the data can tell which is faster, so the driver autotunes. It starts with the likelier, `first`.
    Both {
        first: Form,
    },
    /// The vector form is the faster, except in a tile of just a few work-items.
    ByTileSize,
}

/// A buffer to whose integers a kernel only adds. Nothing in the launch can tell when an addition arrives, which allows
/// privatization: each thread may count in a copy of its own.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PrivatizableCounters {
    pub argument: u32,
    /// The size of one counter: 32 or 64.
    pub bits: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remark {
    /// The source line, or zero if the remark is about the kernel or the program has no line table.
    pub line: u32,
    /// In bytes from one, or zero if the remark is about the whole line.
    pub column: u32,
    pub kind: RemarkKind,
    /// The source's name for the memory that it is about.
    pub array: Option<String>,
    pub text: String,
    /// What would help.
    pub hint: Option<String>,
}

impl Remark {
    pub fn new(kind: RemarkKind, text: impl Into<String>) -> Self {
        Self { line: 0, column: 0, kind, array: None, text: text.into(), hint: None }
    }

    pub fn with_hint(self, hint: &str) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn about(self, array: Option<&str>) -> Self {
        Self { array: array.map(String::from), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RemarkKind {
    Gang,
    DivergentBranch,
    DivergentLoop,
    Contiguous,
    Shuffled,
    TestedAtRunTime,
    Gather,
    Scatter,
    Serialized,
    BarrierState,
    DoubleLiteral,
    WideDivision,
    LargePrivateArray,
}
