//! The processors that code is generated for.

use serde::{Deserialize, Serialize};

use crate::vulkan::Profile;

/// The work-items of a sub-group on an NVIDIA GPU.
pub const WARP: u32 = 32;
/// The sizes that a kernel may require there. The smaller ones are parts of a warp.
pub const GPU_SUB_GROUP_SIZES: [u32; 3] = [8, 16, WARP];
/// Those of a multiprocessor, all of which one block may use.
pub const GPU_REGISTERS: u32 = 1 << 16;
/// Volta, whose threads were the first to run independently.
pub const OLDEST_COMPUTE_CAPABILITY: u32 = 70;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    Cpu(Processor),
    /// An NVIDIA GPU: 90 stands for `sm_90`.
    Nvidia {
        compute_capability: u32,
    },
    Vulkan(Profile),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Processor {
    pub level: CpuLevel,
    /// Whether a gather instruction beats a load for each lane.
    pub has_fast_gathers: bool,
}

impl From<CpuLevel> for Processor {
    fn from(level: CpuLevel) -> Self {
        Self { level, has_fast_gathers: false }
    }
}

/// The x86-64 micro-architecture levels: SSE4.2, AVX2 and AVX-512.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CpuLevel {
    V2,
    V3,
    V4,
}

impl CpuLevel {
    pub const ALL: [Self; 3] = [Self::V2, Self::V3, Self::V4];

    pub fn name(self) -> &'static str {
        match self {
            Self::V2 => "x86-64-v2",
            Self::V3 => "x86-64-v3",
            Self::V4 => "x86-64-v4",
        }
    }

    /// The 32-bit lanes of one vector register.
    pub fn lanes(self) -> u32 {
        match self {
            Self::V2 => 4,
            Self::V3 => 8,
            Self::V4 => 16,
        }
    }
}

impl Target {
    /// The sub-group size of a kernel that does not require one.
    pub fn sub_group_size(&self) -> u32 {
        match self {
            Self::Cpu(processor) => processor.level.lanes(),
            Self::Nvidia { .. } => WARP,
            Self::Vulkan(profile) => profile.usual_sub_group_size(),
        }
    }
}
