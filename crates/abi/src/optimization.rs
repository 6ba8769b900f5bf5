//! The optimizations that the compiler reports, so that tests can tell which of them a kernel exercises.

use serde::{Deserialize, Serialize};

use crate::target::Target;

/// The targets that have an optimization.
#[derive(Clone, Copy)]
enum On {
    Cpu,
    Gpu,
    Nvidia,
    Both,
}

macro_rules! optimizations {
    ($($(#[$doc:meta])* $variant:ident $name:literal $on:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Optimization {
            $($(#[$doc])* $variant,)*
        }

        impl Optimization {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// As `FERROCL_LOG` prints it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn targets(self) -> On {
                match self {
                    $(Self::$variant => On::$on,)*
                }
            }
        }
    };
}

optimizations! {
    /// Buffers are taken not to overlap.
    DisjointBuffers "disjoint-buffers" Both,
    /// The range is cut up without regard to its work-groups.
    FreeTiling "free-tiling" Both,
    /// The values of arguments are constants.
    FixedArguments "fixed-arguments" Both,
    /// The pointers and integers inside a struct are arguments of their own.
    StructMembers "struct-members" Both,
    /// Work-items run in the lanes of vectors.
    Lanes "lanes" Cpu,
    /// The lanes run along dimension 1 or 2.
    LanesAcrossRows "lanes-across-rows" Cpu,
    /// A gang has several vectors side by side.
    Interleaving "interleaving" Cpu,
    /// A gang has several rows.
    UnrollAndJam "unroll-and-jam" Cpu,
    /// The kernel's own vectors are not split into their components.
    WholeVectors "whole-vectors" Cpu,
    /// Addresses are computed in 32 bits.
    NarrowOffsets "narrow-offsets" Cpu,
    /// 64-bit integers are divided and converted in 32 bits where a test finds them small.
    SmallLongs "small-longs" Cpu,
    /// A test before each gang chooses a version without masks or gathers.
    GangVersioning "gang-versioning" Cpu,
    /// A divergent loop has a copy without masks.
    LoopVersioning "loop-versioning" Cpu,
    /// Strided accesses are whole vectors and shuffles.
    ShuffledAccesses "shuffled-accesses" Cpu,
    /// The code is split at its barriers.
    BarrierRegions "barrier-regions" Cpu,
    /// A region finishes and saves its values one by one.
    ScheduledSaves "scheduled-saves" Cpu,
    /// A loop that may wait lets other work-items run.
    Yields "yields" Cpu,
    /// A tile of local memory is filled by rows.
    Tile "tile" Cpu,
    /// Vectors find the work-items that pass an opening test.
    Compaction "compaction" Cpu,
    /// There is a scalar form beside the vector one, and timing chooses.
    ScalarForm "scalar-form" Cpu,
    /// The kernel is too long to widen, and may keep some of its calls.
    LongKernel "long-kernel" Cpu,
    /// LLVM sees a long function in pieces.
    Outlining "outlining" Cpu,
    /// Loops over private arrays are unrolled.
    UnrolledArrayLoops "unrolled-array-loops" Cpu,
    /// Loops in which each work-item walks a row are unrolled.
    UnrolledRowLoops "unrolled-row-loops" Cpu,
    /// Iterations of a work-item's outer loop run side by side in its inner loop.
    JammedLoops "jammed-loops" Cpu,
    /// A loop with more sums than registers is split into several.
    SplitSums "split-sums" Cpu,
    /// Gangs whose work-items would all fail an opening test are left out.
    Clipping "clipping" Cpu,
    /// The elements of private arrays lie side by side for neighbouring work-items.
    InterleavedArrays "interleaved-arrays" Cpu,
    /// A gang updates one integer with one atomic instruction.
    CombinedAtomics "combined-atomics" Cpu,
    /// An atomic minimum or maximum that would change nothing is a load.
    TestedAtomics "tested-atomics" Cpu,
    /// Each thread may count in a copy of a buffer.
    PrivateCounters "private-counters" Cpu,
    /// A large output is written past the cache.
    NonTemporalStores "non-temporal-stores" Cpu,
    Prefetches "prefetches" Cpu,
    /// A thread does the work of several work-items.
    ThreadCoarsening "thread-coarsening" Gpu,
    /// The kernel may be launched while the one before it ends.
    EarlyLaunch "early-launch" Nvidia,
}

impl Optimization {
    pub fn is_for(self, target: &Target) -> bool {
        match self.targets() {
            On::Both => true,
            On::Cpu => matches!(target, Target::Cpu(_)),
            On::Gpu => !matches!(target, Target::Cpu(_)),
            On::Nvidia => matches!(target, Target::Nvidia { .. }),
        }
    }
}
