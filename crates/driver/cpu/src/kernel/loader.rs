//! The CPU's part in the JIT: a version is a shared object, and a launch costs the time that it took.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_abi::code::{Code, CpuNeeds, Forms, Needs, Tier, Version};
use ferrocl_device::{Error, Result};
use ferrocl_jit::compiler::Generator;
use ferrocl_jit::policy::{Accounting, Forced, MOST_OPTIONAL};
use ferrocl_jit::versions::{self, Loader};
use ferrocl_os::settings;

use super::autotuner::Autotuner;
use super::library::Library;

pub type Versions = versions::Versions<CpuLoader>;
pub type Compiled = versions::Loaded<CpuCode>;

pub struct CpuCode {
    pub library: Library,
    pub needs: CpuNeeds,
    pub stack_bytes: usize,
    /// Present if the code has both forms.
    pub autotuner: Option<Autotuner>,
    /// The bits of [`Self::cost`], or zero.
    cost: AtomicU32,
}

impl CpuCode {
    /// The nanoseconds that one thread took for a work-item last time.
    pub fn cost(&self) -> Option<f32> {
        Some(f32::from_bits(self.cost.load(Relaxed))).filter(|&cost| cost > 0.0)
    }

    pub fn set_cost(&self, cost: f32) {
        self.cost.store(cost.to_bits(), Relaxed);
    }
}

#[derive(Clone, Copy)]
pub struct CpuLoader;

impl Loader for CpuLoader {
    type Native = CpuCode;

    const ACCOUNTING: Accounting = Accounting {
        large_launch: Some(1 << 16),
        sample_interval: 250_000,
        least_samples: 1,
        patience: None,
        independent_versions: 0,
        most_optional: MOST_OPTIONAL,
    };

    fn forced() -> Forced {
        match settings::check_records() {
            Some(_) => Forced { tier: Some(Tier::Quick), width: Some(1), checked: true },
            None => Forced { tier: settings::forced_tier(), width: settings::forced_width(), checked: false },
        }
    }

    fn load(self, generator: &Generator, _: &Version, code: Code) -> Result<CpuCode> {
        let name = &generator.kernel().name;
        let cannot_load = |cause: String| Error::OutOfResources(format!("cannot load the code of {name}: {cause}"));
        let library = Library::load(&code, name).map_err(|error| cannot_load(error.to_string()))?;
        let Needs::Cpu(needs) = code.needs else { return Err(cannot_load("it is not for a CPU".into())) };
        // Besides arrays there are spilled registers, each of which takes an instruction to store.
        let stack_bytes = ((256 << 10) + 8 * code.bytes.len()).saturating_add(needs.stack_bytes as usize);
        let autotuner = match needs.forms {
            Forms::Both { first } => Some(Autotuner::new(first)),
            Forms::Vector | Forms::Scalar => None,
        };
        Ok(CpuCode { library, needs, stack_bytes, autotuner, cost: AtomicU32::new(0) })
    }
}
