//! AArch64 with NEON.

pub mod estimates;
pub mod half_casts;
pub mod ordering;
pub mod target;

use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Effort, Machine};

pub fn machine(level: CpuLevel, effort: Effort) -> Machine {
    // These are exactly the features that the driver asks the system for.
    let features = if level == CpuLevel::Armv82 { "+neon,+lse,+fullfp16" } else { "+neon" };
    Machine::new("aarch64-unknown-linux-gnu", "generic", features, effort).without_global_isel()
}
