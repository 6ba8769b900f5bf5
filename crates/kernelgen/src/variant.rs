//! The ways in which a device can be made to compile a kernel.

use std::fmt;

use ferrocl_abi::target::{CpuLevel, Target, WARP};

pub const WIDTHS: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];
pub const TIERS: [&str; 2] = ["quick", "full"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// None leaves the choice to the compiler.
    pub width: Option<u32>,
    pub tier: String,
    /// None stands for the GPU.
    pub level: Option<CpuLevel>,
}

impl Variant {
    pub fn settings(&self) -> Vec<(&'static str, String)> {
        let width = self.width.map(|width| ("FERROCL_WIDTH", width.to_string()));
        let (name, value) = self.level.map_or((ferrocl::DEVICE_VARIABLE, "gpu"), |level| ("FERROCL_CPU", level.name()));
        width.into_iter().chain([("FERROCL_TIER", self.tier.clone()), (name, value.into())]).collect()
    }

    pub fn sub_group_size(&self) -> usize {
        self.level.map_or(WARP, |level| Target::Cpu(level.into()).sub_group_size()) as usize
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings: Vec<_> = self.settings().iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.write_str(&settings.join(" "))
    }
}

/// The levels that this processor can run.
pub fn levels() -> Vec<CpuLevel> {
    let offered = |level: &CpuLevel| match level {
        CpuLevel::V2 => true,
        CpuLevel::V3 => is_x86_feature_detected!("avx2"),
        CpuLevel::V4 => is_x86_feature_detected!("avx512bw"),
    };
    CpuLevel::ALL.into_iter().filter(offered).collect()
}
