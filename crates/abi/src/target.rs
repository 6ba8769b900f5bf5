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

/// A family of processors, each with its own code generator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86,
    Aarch64,
}

/// An instruction set. Within an architecture, each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CpuLevel {
    /// The x86-64 micro-architecture levels: SSE4.2, AVX2 and AVX-512.
    V2,
    V3,
    V4,
    /// Any AArch64 processor, with NEON.
    Armv8,
    /// With the atomic instructions of Armv8.1, and the arithmetic on `half` of Armv8.2.
    Armv82,
}

impl CpuLevel {
    pub const X86: [Self; 3] = [Self::V2, Self::V3, Self::V4];
    pub const AARCH64: [Self; 2] = [Self::Armv8, Self::Armv82];
    pub const ALL: [Self; 5] = [Self::V2, Self::V3, Self::V4, Self::Armv8, Self::Armv82];
    /// The least level of the architecture that this program was built for.
    pub const BASELINE: Self = if cfg!(target_arch = "aarch64") { Self::Armv8 } else { Self::V2 };

    pub fn name(self) -> &'static str {
        match self {
            Self::V2 => "x86-64-v2",
            Self::V3 => "x86-64-v3",
            Self::V4 => "x86-64-v4",
            Self::Armv8 => "aarch64",
            Self::Armv82 => "aarch64-v8.2",
        }
    }

    pub fn architecture(self) -> Architecture {
        match self {
            Self::V2 | Self::V3 | Self::V4 => Architecture::X86,
            Self::Armv8 | Self::Armv82 => Architecture::Aarch64,
        }
    }

    /// The 32-bit lanes of one vector register.
    pub fn lanes(self) -> u32 {
        match self {
            Self::V2 | Self::Armv8 | Self::Armv82 => 4,
            Self::V3 => 8,
            Self::V4 => 16,
        }
    }

    /// Whether a fused multiply-add is one instruction.
    pub fn has_fma(self) -> bool {
        self != Self::V2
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
