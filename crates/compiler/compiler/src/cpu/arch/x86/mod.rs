//! x86-64.

pub mod alignment;
pub mod elementwise;
pub mod gathers;
pub mod products;
pub mod single_lanes;
pub mod target;

use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Effort, Machine};

pub fn machine(level: CpuLevel, effort: Effort) -> Machine {
    // `bextr` takes one cycle on AMD's processors, and no longer than a shift and a mask on Intel's.
    let features = match level {
        CpuLevel::V3 => "+fast-bextr",
        CpuLevel::V4 => "+fast-bextr,+prfchw",
        _ => "",
    };
    Machine::new("x86_64-unknown-linux-gnu", level.name(), features, effort)
}
