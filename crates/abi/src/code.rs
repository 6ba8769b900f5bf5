//! Machine code for one kernel, and the facts that it may rely on.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::optimization::Optimization;

/// Buffers below this size and global ids below this value allow [`Version::narrow`].
pub const NARROW_LIMIT: u64 = (1 << 31) - (1 << 26);

/// Which version of a kernel to generate. All versions give the same results; a launch may use one only if it
/// satisfies all of its facts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub tier: Tier,
    /// Forces the work-items of a gang: a power of two up to 64. One gives the scalar reference. On a GPU, these
    /// are the work-items that each thread interleaves, which not every kernel allows.
    pub width: Option<u32>,
    /// The registers that a GPU thread should use, even if fewer threads then run at once. It needs `local_size`.
    pub registers: Option<u32>,
    /// The code asks the driver before each access, as [`crate::check`] describes. Only for a CPU.
    pub checked: bool,
    /// Every pointer argument points into an allocation smaller than [`NARROW_LIMIT`], and every global id is below it.
    pub narrow: bool,
    /// The enqueued local size, which also divides the global size.
    pub local_size: Option<[u32; 3]>,
    /// The launch has one dimension.
    pub one_dimensional: bool,
    /// Those global sizes of a launch in several dimensions that are below [`Version::SHORT_SIDE`].
    pub short_sides: [Option<u32>; 3],
    /// No two pointer or image arguments overlap.
    pub disjoint: bool,
    /// Every pointer argument is a multiple of [`Version::ALIGNMENT`].
    pub aligned: bool,
    /// Value and sampler arguments by index, with their bytes in the argument block.
    pub values: Vec<(u32, ByteBuf)>,
    /// Image arguments by index, with their [`Image::format`](crate::launch::Image::format).
    pub image_formats: Vec<(u32, u32)>,
}

impl Version {
    pub const ALIGNMENT: u64 = 16;
    pub const SHORT_SIDE: u64 = 64;

    /// The dimension along which a GPU thread takes several work-items.
    pub fn interleaved_axis(&self) -> usize {
        usize::from(!self.one_dimensional)
    }

    /// Of the versions that a launch may use, the one with the highest rank is taken.
    pub fn rank(&self) -> (bool, usize) {
        let flags = [self.narrow, self.disjoint, self.aligned, self.one_dimensional, self.local_size.is_some()];
        let sizes = self.short_sides.map(|side| side.is_some());
        let facts =
            flags.into_iter().chain(sizes).filter(|&flag| flag).count() + self.values.len() + self.image_formats.len();
        (self.tier == Tier::Full, facts)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tier {
    /// Cheap to compile.
    #[default]
    Quick,
    /// Fast to run.
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Format {
    /// What the device loads: a shared object, or PTX.
    Loadable,
    Assembly,
    LlvmIr,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Code {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// The symbol of the [`Entry`](crate::launch::Entry).
    pub entry: String,
    pub needs: Needs,
    /// What the vectorizer decided.
    pub remarks: Vec<Remark>,
    pub optimizations: Vec<Optimization>,
}

/// What a launch must provide, and what it is free to choose.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Needs {
    /// Local memory taken by the kernel's own variables, or on a GPU by those that PTX does not declare. Local arguments follow it.
    pub local_bytes: u64,
    /// Private memory is `private_bytes + private_bytes_per_item × items`, where `items` is the size of a tile rounded
    /// up to a multiple of `item_multiple`.
    pub private_bytes: u64,
    pub private_bytes_per_item: u64,
    pub item_multiple: u32,
    /// Present if the kernel cannot tell which work-group an item is in, so that a launch may cut the range into any
    /// tiles. Their sides are best multiples of these.
    pub free_tiling: Option<[u32; 3]>,
    /// Integer arguments that bound a loop, divide or make a stride, and so gain most from [`Version::values`].
    pub worth_fixing: Vec<u32>,
    /// Of the arrays that lie on a CPU thread's stack.
    pub stack_bytes: u64,
    /// Whether it is fully optimized, which some kernels are even in the quick tier.
    pub is_thorough: bool,
    /// No other version would be enough faster to be worth the time that it takes to make.
    pub is_final: bool,
    /// Present if the code has a vector form and one that runs work-items alone, since only their data can tell which
    /// is faster. True if that is probably the second.
    pub rival: Option<bool>,
    pub counters: Vec<Counters>,
    /// The GPU kernel waits by itself for the one before it, and so may be started early.
    pub waits_for_earlier: bool,
    /// The GPU kernel needs a [`Grid::trap_flag`](crate::launch::Grid::trap_flag).
    pub may_trap: bool,
}

/// A buffer to whose integers a kernel only adds. Nothing in the launch can tell when an addition arrives.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Counters {
    pub argument: u32,
    /// Whether they have 64 bits, or else 32.
    pub are_wide: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remark {
    /// The source line, or zero if the remark is about the kernel or the program has no line table.
    pub line: u32,
    pub kind: RemarkKind,
    pub text: String,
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
}
