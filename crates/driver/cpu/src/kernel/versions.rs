//! The versions of one kernel that have been loaded. A launch finds its version without a lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_abi::code::{Code, CpuNeeds, Form, Forms, Headroom, Needs, Tier, Version};
use ferrocl_abi::program::Kernel;
use ferrocl_device::{Error, Result};
use ferrocl_jit::compiler::{Generator, Urgency, in_background};
use ferrocl_jit::facts::LaunchFacts;
use ferrocl_os::process::{PerProcess, between_forks, lock};
use ferrocl_os::settings;

use super::library::Library;
use super::policy::{Forced, MOST_AWAITED, Policy};
use super::trial::Trial;

const MOST_OPTIONAL: usize = 24;
/// In nanoseconds: the policy hears of one launch in this much running time.
const SAMPLE_EVERY: u64 = 250_000;
/// In nanoseconds: after this much running on a quick version, the next process waits for the full one if this
/// process ends before it is ready.
const WORTH_WAITING: u64 = 50_000_000;

pub struct Compiled {
    version: Version,
    rank: (Tier, usize),
    pub library: Library,
    pub needs: CpuNeeds,
    headroom: Headroom,
    pub stack_bytes: usize,
    pub trial: Option<Trial>,
    /// The bits of the nanoseconds that a work-item took last time, or zero.
    cost: AtomicU32,
    unsampled: AtomicU64,
}

impl Compiled {
    pub fn cost(&self) -> Option<f32> {
        Some(f32::from_bits(self.cost.load(Relaxed))).filter(|&cost| cost > 0.0)
    }

    pub fn set_cost(&self, cost: f32) {
        self.cost.store(cost.to_bits(), Relaxed);
    }
}

pub struct Versions {
    pub kernel: Kernel,
    generator: Generator,
    loaded: [OnceLock<Box<Compiled>>; MOST_AWAITED + MOST_OPTIONAL],
    count: AtomicUsize,
    plans: PerProcess<Mutex<Plans>>,
}

struct Plans {
    policy: Policy,
    /// The full versions of this and earlier processes, the latest last.
    remembered: Vec<Version>,
    /// What is being made in the background, and how long quick code has run meanwhile.
    pending: Option<(Version, u64)>,
    optional: usize,
}

impl Versions {
    pub fn new(kernel: Kernel, generator: Generator) -> Self {
        Self { kernel, generator, loaded: Default::default(), count: AtomicUsize::new(0), plans: PerProcess::new() }
    }

    pub fn count(&self) -> usize {
        self.count.load(Acquire)
    }

    fn all(&self) -> impl Iterator<Item = &Compiled> {
        self.loaded.iter().map_while(|slot| slot.get().map(|compiled| &**compiled))
    }

    pub fn best(&self, facts: &LaunchFacts<'_>) -> Option<&Compiled> {
        self.all().filter(|compiled| facts.allow(&compiled.version.facts)).max_by_key(|compiled| compiled.rank)
    }

    /// Waits for the compiler if no version suits the launch.
    pub fn choose(&self, facts: &LaunchFacts<'_>) -> Result<&Compiled> {
        self.best(facts).map_or_else(|| self.make(facts), Ok)
    }

    #[cold]
    fn make(&self, facts: &LaunchFacts<'_>) -> Result<&Compiled> {
        let mut plans = lock(self.plans());
        if let Some(compiled) = self.best(facts) {
            return Ok(compiled);
        }
        let remembered = plans.recall(facts);
        plans.optional += usize::from(remembered.is_some());
        let mut version = remembered.unwrap_or_else(|| plans.policy.needed(facts));
        let mut code = self.generate(&version, Urgency::Awaited);
        if code.is_err() && version.tier == Tier::Full && Forced::get().tier.is_none() {
            // A kernel that takes the full pipeline past a limit may still get through the quick one.
            version = Version { width: version.width, facts: facts.lasting(), ..Version::default() };
            code = self.generate(&version, Urgency::Awaited);
        }
        self.add(&mut plans, version, code?)
    }

    /// Notes that a launch has run for a while, which may earn the kernel a better version.
    pub fn charge(self: &Arc<Self>, facts: &LaunchFacts<'_>, compiled: &Compiled, nanoseconds: u64) {
        // A count that is lost in a race only delays a sample.
        let unsampled = compiled.unsampled.load(Relaxed) + nanoseconds;
        compiled.unsampled.store(if unsampled < SAMPLE_EVERY { unsampled } else { 0 }, Relaxed);
        if unsampled >= SAMPLE_EVERY && !compiled.headroom.is_final {
            self.review(facts, self.best(facts).unwrap_or(compiled), unsampled);
        }
    }

    #[cold]
    fn review(self: &Arc<Self>, facts: &LaunchFacts<'_>, current: &Compiled, nanoseconds: u64) {
        let Ok(mut plans) = self.plans().try_lock() else { return };
        if let Some((version, waited)) = &mut plans.pending {
            *waited += if current.version.tier == Tier::Quick { nanoseconds } else { 0 };
            if *waited >= WORTH_WAITING {
                let version = version.clone();
                self.remember(&mut plans, version);
            }
            return;
        }
        if plans.optional >= MOST_OPTIONAL {
            return;
        }
        let fixable: Vec<_> = self.all().flat_map(|compiled| &compiled.headroom.worth_specializing).copied().collect();
        let recalled = plans.recall(facts).filter(|version| version.rank() > current.rank);
        let earned = recalled.or_else(|| {
            plans.policy.earned(facts, &current.version, current.headroom.tier == Tier::Full, &fixable, nanoseconds)
        });
        if let Some(version) = earned {
            plans.optional += 1;
            plans.pending = Some((version.clone(), 0));
            let versions = Arc::downgrade(self);
            in_background(move || versions.upgrade().into_iter().for_each(|versions| versions.improve(&version)));
        }
    }

    fn improve(&self, version: &Version) {
        let code = self.generate(version, Urgency::Background);
        let mut plans = lock(self.plans());
        plans.pending = None;
        if let Err(error) = code.and_then(|code| self.add(&mut plans, version.clone(), code)) {
            plans.optional = MOST_OPTIONAL;
            settings::log(format_args!("{} gets no further versions: {error}", self.kernel.name));
        }
    }

    fn plans(&self) -> &Mutex<Plans> {
        self.plans.get_or_init(|| {
            let (policy, remembered) = (Policy::new(Forced::get()), self.generator.remembered());
            Mutex::new(Plans { policy, remembered, pending: None, optional: self.count() })
        })
    }

    fn generate(&self, version: &Version, urgency: Urgency) -> Result<Code> {
        self.generator.generate(version, urgency).map_err(|failure| Error::OutOfResources(failure.log))
    }

    fn add(&self, plans: &mut Plans, version: Version, code: Code) -> Result<&Compiled> {
        let cannot_load =
            |cause| Error::OutOfResources(format!("cannot load the code of {}: {cause}", self.kernel.name));
        let library = Library::load(&code, &self.kernel.name).map_err(|error| cannot_load(error.to_string()))?;
        let Needs::Cpu(needs) = code.needs else { return Err(cannot_load("it is not for a CPU".into())) };
        let slot = self.loaded.get(self.count()).ok_or_else(|| cannot_load("it has too many versions".into()))?;
        if version.tier == Tier::Full {
            self.remember(plans, version.clone());
        }
        // Besides arrays there are spilled registers, each of which takes an instruction to store.
        let stack_bytes = ((256 << 10) + 8 * code.bytes.len()).saturating_add(needs.stack_bytes as usize);
        let (cost, unsampled) = Default::default();
        let compiled = Compiled {
            rank: version.rank(),
            trial: match needs.forms {
                Forms::Both { first } => Some(Trial::new(first == Form::Scalar)),
                _ => None,
            },
            version,
            library,
            needs,
            headroom: code.headroom,
            stack_bytes,
            cost,
            unsampled,
        };
        Ok(between_forks(|| {
            let compiled = slot.get_or_init(|| Box::new(compiled));
            self.count.fetch_add(1, Release);
            &**compiled
        }))
    }

    fn remember(&self, plans: &mut Plans, version: Version) {
        if !plans.remembered.contains(&version) {
            plans.remembered.push(version);
            plans.remembered.drain(..plans.remembered.len().saturating_sub(MOST_OPTIONAL));
            self.generator.remember(&plans.remembered);
        }
    }
}

impl Plans {
    fn recall(&self, facts: &LaunchFacts<'_>) -> Option<Version> {
        let suits = |version: &&Version| Forced::get().allows(version) && facts.allow(&version.facts);
        let best = self.remembered.iter().filter(suits).max_by_key(|version| version.rank());
        best.filter(|_| self.optional < MOST_OPTIONAL).cloned()
    }
}
