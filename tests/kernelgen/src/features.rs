//! The parts of the grammar. Each kernel uses a random few, so that none crowds out the others.

use std::fmt;

use clap::ValueEnum;

use crate::random::Random;

/// The rare ones come first, since of two that conflict the earlier one is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Feature {
    /// Hundreds of statements, and functions with many calls
    Long,
    /// Tens of thousands of work-items
    Large,
    /// Groups copy a tile with a border into local memory
    Tiles,
    /// The kernel begins by returning on a flag in memory
    EarlyReturns,
    /// The only atomics are relaxed additions to global memory
    Counters,
    /// An outer loop stores the sums of an inner one, or a loop has many sums
    Nests,
    /// Most values are long vectors
    WideVectors,
    /// Sub-groups spin until others of their group raise a flag
    Waits,
    Locks,
    FloatAtomics,
    /// `-cl-denorms-are-zero`, where two versions are compared with each other
    Denormals,
    /// `as_` functions, and parts of a value's bits
    Bits,
    /// Memory is read and written as another type
    Casts,
    /// Also as vectors at any element of a private array
    MisalignedCasts,
    PackedStructs,
    Unions,
    /// Casts and `convert_` functions of values out of range
    Conversions,
    /// Signed arithmetic that overflows
    Overflows,
    /// Addresses in integers, structs and memory
    Addresses,
    /// One buffer is given twice, whole or as overlapping sub-buffers
    Aliases,
    PointerLoops,
    /// Also with strides of gigabytes
    FarPointers,
    /// The kernel can tell which group a work-item is in
    Groups,
    Barriers,
    SubGroups,
    ReturnsBeforeBarriers,
    Atomics,
    Calls,
    Gotos,
    Structs,
    PrivateArrays,
}

use Feature::*;

impl Feature {
    /// In percent.
    fn chance(self, chosen: Features) -> usize {
        match self {
            Counters if chosen.has(Large) => 60,
            WideVectors if chosen.has(Long) => 50,
            Long => 1,
            Large => 2,
            Denormals | WideVectors | Counters => 4,
            Tiles | EarlyReturns | Nests | Locks | FarPointers => 6,
            Waits | FloatAtomics | MisalignedCasts | Overflows | ReturnsBeforeBarriers => 8,
            Unions | Aliases | PointerLoops | SubGroups => 12,
            Casts | PackedStructs | Addresses | Structs => 16,
            Bits | Conversions | Atomics => 22,
            Groups => 30,
            Calls | Gotos | Barriers | PrivateArrays => 35,
        }
    }

    fn needs(self) -> &'static [Self] {
        match self {
            Long => &[Calls],
            Tiles | ReturnsBeforeBarriers => &[Barriers, Groups],
            Counters | FloatAtomics => &[Atomics],
            Waits => &[SubGroups, Groups],
            MisalignedCasts => &[Casts, PrivateArrays],
            PackedStructs | Unions => &[Structs],
            FarPointers => &[PointerLoops],
            Barriers | SubGroups => &[Groups],
            _ => &[],
        }
    }

    /// Those with which the kernel would take too long, seldom be valid, or lose the optimization that it aims at.
    fn conflicts(self) -> &'static [Self] {
        match self {
            Long => &[Large, Tiles, EarlyReturns, Waits, Casts, Unions],
            Large => {
                &[Tiles, Nests, WideVectors, Waits, Locks, FloatAtomics, Calls, Structs, PrivateArrays, PointerLoops]
            }
            Tiles => &[SubGroups, ReturnsBeforeBarriers],
            EarlyReturns => &[Barriers, SubGroups, PrivateArrays, Locks],
            Counters => &[Waits, Locks, FloatAtomics],
            SubGroups => &[ReturnsBeforeBarriers],
            _ => &[],
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no feature is hidden").get_name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u64);

impl Features {
    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::value_variants().iter().copied().filter(move |&feature| self.has(feature))
    }

    fn and_all_needed_for(self, feature: Feature) -> Self {
        self.iter().chain([feature]).chain(feature.needs().iter().copied()).collect()
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |bits, feature| bits | 1 << feature as u32))
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|feature| feature.to_string()).collect::<Vec<_>>().join(","))
    }
}

/// The features that every kernel has, and those that none has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grammar {
    pub with: Features,
    pub without: Features,
}

impl Grammar {
    pub fn is_possible(self) -> bool {
        self.allows(self.required())
    }

    pub(crate) fn choose(self, random: &mut Random) -> Features {
        let mut chosen = self.required();
        for &feature in Feature::value_variants() {
            let more = chosen.and_all_needed_for(feature);
            if random.percent(feature.chance(chosen)) && self.allows(more) {
                chosen = more;
            }
        }
        chosen
    }

    fn required(self) -> Features {
        self.with.iter().fold(self.with, Features::and_all_needed_for)
    }

    fn allows(self, features: Features) -> bool {
        let fits = |feature: Feature| !feature.conflicts().iter().any(|&other| features.has(other));
        features.iter().all(|feature| !self.without.has(feature) && fits(feature))
    }
}
