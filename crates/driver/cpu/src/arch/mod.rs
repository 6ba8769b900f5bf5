//! All of this crate that names an instruction set. A new processor adds a file with the same functions.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "aarch64")]
pub use aarch64::*;
use ferrocl_abi::target::{CpuLevel, Processor};
use ferrocl_os::settings;
#[cfg(target_arch = "x86_64")]
pub use x86::*;

/// What kernels are compiled for.
pub fn processor() -> Option<Processor> {
    let offered = levels();
    let best = *offered.last()?;
    let expected = offered.iter().map(|level| level.name()).collect::<Vec<_>>().join(" or ");
    let named = |name: &str| offered.iter().copied().find(|level: &CpuLevel| level.name() == name);
    let level = settings::parsed("FERROCL_CPU", &expected, named).unwrap_or(best);
    Some(Processor { level, has_fast_gathers: has_fast_gathers() })
}
