//! The ways in which a device can be made to compile a kernel.

#[cfg(target_arch = "aarch64")]
use std::arch::is_aarch64_feature_detected as has;
#[cfg(target_arch = "x86_64")]
use std::arch::is_x86_feature_detected as has;
use std::fmt;

use ferrocl_abi::target::{CpuLevel, Target};
use ferrocl_abi::vulkan::Profile;
use serde::{Deserialize, Serialize};

use crate::tree::Type;

pub const WIDTHS: [u32; 7] = [1, 2, 4, 8, 16, 32, 64];
pub const GPU_WIDTHS: [u32; 4] = [1, 2, 4, 8];
pub const ON_VULKAN: [(&str, &str); 2] = [("FERROCL_BACKENDS", "vulkan"), (ferrocl::DEVICE_VARIABLE, "gpu")];
pub const TIERS: [&str; 2] = ["quick", "full"];
/// Stands in place of a tier for the code that a debugger gets.
pub const DEBUGGER: &str = "debugger";
/// Further build options for a worker.
pub const OPTIONS_VARIABLE: &str = "KERNELGEN_OPTIONS";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    /// None leaves the choice to the compiler.
    pub width: Option<u32>,
    pub tier: String,
    /// None stands for a GPU.
    pub level: Option<CpuLevel>,
    /// What that GPU has, if Vulkan drives it.
    pub vulkan: Option<Device>,
}

/// What a valid kernel and its result depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    pub sub_group_size: usize,
    pub is_gpu: bool,
    pub has_half: bool,
    pub has_double: bool,
    pub has_long_atomics: bool,
    /// Of `float`.
    pub has_denormals: bool,
    /// The host can know the address of some memory.
    pub has_svm: bool,
    /// For a kernel's own arrays.
    pub local_bytes: usize,
}

impl Device {
    /// One that lacks nothing.
    pub const fn new(sub_group_size: usize, is_gpu: bool) -> Self {
        let [has_half, has_double, has_long_atomics, has_denormals, has_svm] = [true; 5];
        Self {
            sub_group_size,
            is_gpu,
            has_half,
            has_double,
            has_long_atomics,
            has_denormals,
            has_svm,
            local_bytes: usize::MAX,
        }
    }

    /// The type, or `float` in place of one that the device lacks.
    pub(crate) fn nearest(self, ty: Type) -> Type {
        let is_missing = ty.is_float() && (ty.bits == 16 && !self.has_half || ty.bits == 64 && !self.has_double);
        if is_missing { Type { bits: 32, ..ty } } else { ty }
    }

    /// The same for an atomic variable.
    pub(crate) fn nearest_atomic(self, ty: Type) -> Type {
        self.nearest(if self.has_long_atomics { ty } else { Type { bits: 32, ..ty } })
    }
}

impl Variant {
    pub fn settings(&self) -> Vec<(&'static str, String)> {
        let width = self.width.map(|width| ("FERROCL_WIDTH", width.to_string()));
        let (name, value) = self.level.map_or((ferrocl::DEVICE_VARIABLE, "gpu"), |level| ("FERROCL_CPU", level.name()));
        let device = if self.vulkan.is_some() { ON_VULKAN.to_vec() } else { vec![(name, value)] };
        let device = device.into_iter().map(|(name, value)| (name, value.into()));
        let tier = match &*self.tier {
            DEBUGGER => (OPTIONS_VARIABLE, "-g -cl-opt-disable".into()),
            tier => ("FERROCL_TIER", tier.into()),
        };
        width.into_iter().chain([tier]).chain(device).collect()
    }

    /// For the GPU, one that has all optimizations.
    pub fn target(&self) -> Target {
        if self.vulkan.is_some() {
            return Target::Vulkan(Profile::TYPICAL);
        }
        self.level.map_or(Target::Nvidia { compute_capability: 90 }, |level| Target::Cpu(level.into()))
    }

    pub fn device(&self) -> Device {
        self.vulkan.unwrap_or_else(|| Device::new(self.target().sub_group_size() as usize, self.level.is_none()))
    }

    /// Its share of the runs. Programs mostly get the compiler's own width, and most optimizations need the full tier.
    /// Gangs of many vectors take long to compile, and far too long for a long kernel.
    pub fn weight(&self, is_long: bool) -> usize {
        let vectors = self.width.map(|width| width as usize / self.device().sub_group_size);
        let by_width = match vectors {
            None => 24,
            Some(2..) if is_long => 0,
            Some(..4) => 6,
            Some(4..8) => 3,
            Some(_) => 1,
        };
        by_width * if self.tier == "full" { 2 } else { 1 }
    }

    /// The one that judges it where the host cannot.
    pub fn opposite(&self) -> Self {
        Self { width: Some(1), tier: if self.tier == "full" { "quick" } else { "full" }.into(), ..*self }
    }

    /// The options of `kernelgen run` that choose it alone.
    pub fn options(&self) -> String {
        let gpu = if self.vulkan.is_some() { "--vulkan" } else { "--gpu" };
        let device = self.level.map_or(gpu.into(), |level| format!("--cpu {}", level.name()));
        format!("{device} --width {} --tier {}", self.width.unwrap_or(0), self.tier)
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings: Vec<_> = self.settings().iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.write_str(&settings.join(" "))
    }
}

pub fn combinations(widths: &[Option<u32>], tiers: &[impl AsRef<str>], levels: &[Option<CpuLevel>]) -> Vec<Variant> {
    let mut variants = Vec::new();
    for &width in widths {
        for tier in tiers {
            variants.extend(levels.iter().map(|&level| Variant {
                width,
                tier: tier.as_ref().into(),
                level,
                vulkan: None,
            }));
        }
    }
    variants
}

/// The levels that this processor can run.
pub fn levels() -> Vec<CpuLevel> {
    #[cfg(target_arch = "x86_64")]
    let offered = CpuLevel::X86.into_iter().zip([true, has!("avx2"), has!("avx512bw")]);
    #[cfg(target_arch = "aarch64")]
    let offered = CpuLevel::AARCH64.into_iter().zip([true, has!("lse") && has!("fp16")]);
    offered.filter_map(|(level, is_offered)| is_offered.then_some(level)).collect()
}
