//! The CPU's part in the JIT: a version is a shared object, and a launch costs the time that it took.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_abi::code::{Code, CpuNeeds, Forms, Needs, Tier, Version};
use ferrocl_abi::program::Kernel;
use ferrocl_check::settings::Settings;
use ferrocl_device::{Error, Result};
use ferrocl_jit::compiler::Generator;
use ferrocl_jit::facts::LaunchFacts;
use ferrocl_jit::policy::{Accounting, Forced, MOST_OPTIONAL, Sample};
use ferrocl_jit::versions::{self, Loader};
use ferrocl_os::{cores, settings};

use super::autotuner::Autotuner;
use super::library::Library;
use super::shape::product;
use crate::{debugging, host};

/// A compile in the background takes one core in N, and quick code makes up for that if full code is less than N times
/// as fast.
const FEW_CORES: usize = 4;

pub type Versions = versions::Versions<CpuLoader>;
pub type Compiled = versions::Loaded<CpuCode>;

pub struct CpuCode {
    pub library: Library,
    pub needs: CpuNeeds,
    pub stack_bytes: usize,
    /// Present if the code has both forms.
    pub autotuner: Option<Autotuner>,
    /// What one thread took for each of its work-items in the last launch.
    pub cost: TimePerItem,
    /// What the whole of that launch took, over all its work-items.
    pub elapsed: TimePerItem,
}

/// The bits of a number of nanoseconds, or zero.
#[derive(Default)]
pub struct TimePerItem(AtomicU32);

impl TimePerItem {
    pub fn get(&self) -> Option<f32> {
        Some(f32::from_bits(self.0.load(Relaxed))).filter(|&time| time > 0.0)
    }

    pub fn set(&self, nanoseconds: f32) {
        self.0.store(nanoseconds.to_bits(), Relaxed);
    }
}

#[derive(Clone, Copy)]
pub struct CpuLoader;

impl Loader for CpuLoader {
    type Native = CpuCode;

    const SAMPLE_INTERVAL: u64 = 250_000;

    fn accounting() -> Accounting {
        let units = host::units() as usize;
        Accounting {
            large_launch: Some(1 << 16),
            is_crowded: units <= FEW_CORES && units >= cores::count(),
            orders_early: true,
            least_samples: 1,
            patience: None,
            independent_versions: 0,
            most_optional: MOST_OPTIONAL,
        }
    }

    fn forced(kernel: &Kernel) -> Forced {
        if ferrocl_check::is_on() && Settings::current().selects(kernel) {
            return Forced { tier: Some(Tier::Quick), width: Some(1), checked: true };
        }
        Forced { tier: settings::forced_tier(), width: settings::forced_width(), checked: false }
    }

    /// Even quick code is made for groups of one, which it then runs as scalar code.
    fn sample(launch: &LaunchFacts<'_>) -> Sample {
        let mut sample = launch.sample();
        sample.lasting.local_size = sample.facts.local_size.filter(|&size| size == [1; 3]);
        sample
    }

    fn expected_time(self, code: &CpuCode, launch: &LaunchFacts<'_>) -> Option<u64> {
        Some((code.elapsed.get()? * product(launch.launch.range.global) as f32) as u64)
    }

    fn load(self, generator: &Generator, _: &Version, code: Code) -> Result<CpuCode> {
        let name = &generator.kernel().name;
        let cannot_load = |cause: String| Error::OutOfResources(format!("cannot load the code of {name}: {cause}"));
        if let Some(debugging) = generator.debugging() {
            debugging::save_sources(&debugging.source_folder, &code.sources);
        }
        let library =
            Library::load(&code, name, generator.debugging()).map_err(|error| cannot_load(error.to_string()))?;
        let Needs::Cpu(needs) = code.needs else { return Err(cannot_load("it is not for a CPU".into())) };
        // Besides arrays there are spilled registers, each of which takes an instruction to store.
        let stack_bytes = ((256 << 10) + 8 * code.bytes.len()).saturating_add(needs.stack_bytes as usize);
        let autotuner = match needs.forms {
            Forms::Both { first } => Some(Autotuner::new(first)),
            Forms::Vector | Forms::Scalar | Forms::ByTileSize => None,
        };
        Ok(CpuCode {
            library,
            needs,
            stack_bytes,
            autotuner,
            cost: TimePerItem::default(),
            elapsed: TimePerItem::default(),
        })
    }
}
