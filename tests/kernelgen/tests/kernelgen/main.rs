//! Random kernels on the staged driver, and tests of what judges them.

mod campaigns;
mod command;
mod evaluation;

use std::time::Duration;

use ferrocl_kernelgen::features::{Feature, Grammar};
use ferrocl_kernelgen::variant::Device;
use ferrocl_kernelgen::worker::Setup;

const KERNELGEN: &str = env!("CARGO_BIN_EXE_kernelgen");
const DEVICE: Device = Device::new(8, false);

fn setup() -> Setup {
    Setup { executable: KERNELGEN.into(), stage: None, timeout: Duration::from_secs(120) }
}

fn grammar(with: &[Feature], without: &[Feature]) -> Grammar {
    Grammar { with: with.iter().copied().collect(), without: without.iter().copied().collect() }
}
