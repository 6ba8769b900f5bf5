//! The JIT's state machine for one kernel on one device.
//!
//! Loaded versions go into slots that are filled once and kept as long as the kernel, so a launch finds its version
//! without a lock, and borrows it. All else is off that path, under one mutex:
//!
//! - A launch that no version suits *waits* for one, and falls back to quick code if the full tier fails.
//! - The device *charges* the time of its launches. When the [policy](crate::policy) says so, a better version is made
//!   in the background, one at a time. If that fails, the kernel gets no further ones.
//! - Full versions are *remembered* in the disk cache, so that the next process starts with them.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_abi::code::{Code, Headroom, Tier, Version};
use ferrocl_abi::program::Kernel;
use ferrocl_device::{Error, Result};
use ferrocl_os::process::{PerProcess, between_forks, lock};
use ferrocl_os::{clock, settings};

use crate::compiler::{Generator, Urgency, in_background};
use crate::facts::LaunchFacts;
use crate::policy::{Accounting, Charge, Forced, MOST_NEEDED, MOST_OPTIONAL, Policy, Sample};

/// A device may turn down even the version that relies on nothing, and then needs it loaded in another way.
const SPARE_SLOTS: usize = 4;
const SLOTS: usize = MOST_NEEDED + MOST_OPTIONAL + SPARE_SLOTS;

/// What the JIT asks of a device. A value stands for one launch, and holds what loading code for it takes.
pub trait Loader: Copy + Send + 'static {
    /// A version as the device runs it.
    type Native: Send + Sync + 'static;

    const ACCOUNTING: Accounting;

    fn forced() -> Forced;

    /// The launch with the facts that this device's code can use.
    fn sample(launch: &LaunchFacts<'_>) -> Sample {
        launch.sample()
    }

    /// Whether the launch can run this code, given that the facts hold.
    fn admits(self, _native: &Self::Native) -> bool {
        true
    }

    fn load(self, generator: &Generator, version: &Version, code: Code) -> Result<Self::Native>;

    /// Called on the launching thread, before a compile in the background.
    fn prepare_background(self) {}

    /// Loads what a background thread has made. `then` gets nothing if the program is done with the device.
    fn load_in_background(
        self,
        generator: &Generator,
        version: &Version,
        code: Result<Code>,
        then: impl FnOnce(Option<Result<Self::Native>>),
    ) {
        then(Some(code.and_then(|code| self.load(generator, version, code))));
    }
}

/// One version of the kernel, ready to run.
pub struct Loaded<Native> {
    pub version: Version,
    pub native: Native,
    headroom: Headroom,
    rank: (Tier, usize),
    /// Nanoseconds of running that the policy has not heard of.
    unsampled: AtomicU64,
}

pub struct Versions<L: Loader> {
    generator: Arc<Generator>,
    slots: [OnceLock<Box<Loaded<L::Native>>>; SLOTS],
    count: AtomicUsize,
    /// A child after `fork` keeps the loaded versions, but has none of the threads that were making more.
    state: PerProcess<Mutex<State>>,
}

struct State {
    policy: Policy,
    /// What is being made in the background, and the nanoseconds that quick code has run meanwhile.
    pending: Option<(Version, u64)>,
}

impl<L: Loader> Versions<L> {
    pub fn new(generator: Generator) -> Self {
        let slots = [const { OnceLock::new() }; SLOTS];
        Self { generator: Arc::new(generator), slots, count: AtomicUsize::new(0), state: PerProcess::new() }
    }

    pub fn generator(&self) -> &Arc<Generator> {
        &self.generator
    }

    pub fn kernel(&self) -> &Kernel {
        self.generator.kernel()
    }

    /// How many versions are loaded. While this stays the same, so does the best one for a launch.
    pub fn count(&self) -> usize {
        self.count.load(Acquire)
    }

    /// In the order in which they were loaded.
    pub fn all(&self) -> impl Iterator<Item = &Loaded<L::Native>> {
        self.slots.iter().map_while(|slot| slot.get().map(Box::as_ref))
    }

    /// The best of the loaded versions that the launch may use.
    pub fn best(&self, loader: L, launch: &LaunchFacts<'_>) -> Option<&Loaded<L::Native>> {
        let usable = self.all().filter(|loaded| launch.allow(&loaded.version.facts) && loader.admits(&loaded.native));
        usable.max_by_key(|loaded| loaded.rank)
    }

    /// As [`Self::best`], for a launch of which only a sample was kept.
    pub fn best_for_sample(&self, loader: L, launch: &Sample) -> Option<&Loaded<L::Native>> {
        let usable =
            self.all().filter(|loaded| launch.facts.implies(&loaded.version.facts) && loader.admits(&loaded.native));
        usable.max_by_key(|loaded| loaded.rank)
    }

    /// The version for a launch. This waits for the compiler if none of those at hand suits.
    pub fn choose(&self, loader: L, launch: &LaunchFacts<'_>) -> Result<&Loaded<L::Native>> {
        match self.best(loader, launch) {
            Some(loaded) => Ok(loaded),
            None => self.make_needed(loader, &L::sample(launch)),
        }
    }

    #[cold]
    fn make_needed(&self, loader: L, launch: &Sample) -> Result<&Loaded<L::Native>> {
        let state = &mut *lock(self.state());
        // Another thread may have made one while this one waited for the lock.
        if let Some(loaded) = self.best_for_sample(loader, launch) {
            return Ok(loaded);
        }
        let mut version = state.policy.recall(launch, None).unwrap_or_else(|| state.policy.needed(launch));
        let mut code = self.generator.generate(&version, Urgency::Awaited);
        if code.is_err()
            && let Some(fallback) = state.policy.fallback(launch, &version)
        {
            version = fallback;
            code = self.generator.generate(&version, Urgency::Awaited);
        }
        self.load(state, loader, version, code?)
    }

    /// Counts running time on a version, which may make the kernel tier up. `sample` is called only now and then.
    /// Returns false once no better version can come of such launches.
    pub fn charge(
        self: &Arc<Self>,
        loader: L,
        loaded: &Loaded<L::Native>,
        nanoseconds: u64,
        sample: impl FnOnce() -> Sample,
    ) -> bool {
        if loaded.headroom.is_final {
            return false;
        }
        // A count that is lost in a race only delays a sample.
        let unsampled = loaded.unsampled.load(Relaxed).saturating_add(nanoseconds);
        if unsampled < L::ACCOUNTING.sample_interval {
            loaded.unsampled.store(unsampled, Relaxed);
            return true;
        }
        loaded.unsampled.store(0, Relaxed);
        self.review(loader, loaded, unsampled, sample)
    }

    #[cold]
    fn review(
        self: &Arc<Self>,
        loader: L,
        loaded: &Loaded<L::Native>,
        nanoseconds: u64,
        sample: impl FnOnce() -> Sample,
    ) -> bool {
        // The holder may be waiting for the compiler, and this launch has code to run.
        let Ok(mut state) = self.state().try_lock() else { return true };
        let state = &mut *state;
        if let Some((version, waited)) = &mut state.pending {
            if loaded.version.tier == Tier::Quick {
                *waited = waited.saturating_add(nanoseconds);
            }
            if let Some(remembered) = state.policy.still_compiling(version, *waited) {
                self.generator.remember(remembered);
            }
            return true;
        }
        if !state.policy.may_improve() {
            return false;
        }
        let launch = &sample();
        let Loaded { version, headroom, .. } = self.best_for_sample(loader, launch).unwrap_or(loaded);
        let charge = Charge { launch, version, headroom, nanoseconds, now: clock::now() };
        if let Some(recalled) = state.policy.recall(launch, Some(version)) {
            self.fetch(state, loader, recalled);
        } else if let Some(earned) = state.policy.tier_up(charge) {
            self.start_in_background(state, loader, earned);
        }
        true
    }

    /// Gets what an earlier process found better than `current` for such a launch. [`Self::charge`] does that too, so
    /// this is for a launch that is only being prepared.
    pub fn recall(self: &Arc<Self>, loader: L, current: &Loaded<L::Native>, launch: &Sample) {
        if let Ok(mut state) = self.state().try_lock()
            && state.pending.is_none()
            && let Some(recalled) = state.policy.recall(launch, Some(&current.version))
        {
            self.fetch(&mut state, loader, recalled);
        }
    }

    /// Loads an optional version at once if the cache has it, and else has it made.
    fn fetch(self: &Arc<Self>, state: &mut State, loader: L, version: Version) {
        let Some(code) = self.generator.cached(&version) else {
            return self.start_in_background(state, loader, version);
        };
        let outcome = self.load(state, loader, version, code);
        self.give_up_on_error(state, outcome);
    }

    fn start_in_background(self: &Arc<Self>, state: &mut State, loader: L, version: Version) {
        state.pending = Some((version.clone(), 0));
        let versions = Arc::downgrade(self);
        make_in_background(loader, &self.generator, version.clone(), move |made| {
            let Some(versions) = versions.upgrade() else { return };
            let state = &mut *lock(versions.state());
            state.pending = None;
            if let Some(made) = made {
                let outcome = made.and_then(|(native, headroom)| versions.publish(state, version, native, headroom));
                versions.give_up_on_error(state, outcome);
            }
        });
    }

    fn give_up_on_error<T>(&self, state: &mut State, outcome: Result<T>) {
        if let Err(error) = outcome {
            state.policy.give_up();
            settings::log(format_args!("{} gets no further versions: {error}", self.kernel().name));
        }
    }

    fn load(&self, state: &mut State, loader: L, version: Version, code: Code) -> Result<&Loaded<L::Native>> {
        let headroom = code.headroom.clone();
        let native = loader.load(&self.generator, &version, code)?;
        self.publish(state, version, native, headroom)
    }

    /// Lets launches see a version. The lock on the state makes this thread the only one that fills a slot.
    fn publish(
        &self,
        state: &mut State,
        version: Version,
        native: L::Native,
        headroom: Headroom,
    ) -> Result<&Loaded<L::Native>> {
        let Some(slot) = self.slots.get(self.count()) else {
            return Err(Error::OutOfResources(format!("{} has too many versions", self.kernel().name)));
        };
        if let Some(remembered) = state.policy.loaded(&version, &headroom) {
            self.generator.remember(remembered);
        }
        let loaded = Box::new(Loaded { rank: version.rank(), version, native, headroom, unsampled: AtomicU64::new(0) });
        // A child must not find the slot half filled, or filled and not counted.
        Ok(between_forks(|| {
            let loaded = slot.get_or_init(|| loaded);
            self.count.fetch_add(1, Release);
            &**loaded
        }))
    }

    fn state(&self) -> &Mutex<State> {
        self.state.get_or_init(|| {
            let policy = Policy::new(L::ACCOUNTING, L::forced(), self.generator.remembered(), self.count());
            Mutex::new(State { policy, pending: None })
        })
    }
}

/// Makes and loads a version on another thread. `then` gets nothing if the program is done with the device. It may not
/// be called at all once the kernel has been released.
pub fn make_in_background<L: Loader>(
    loader: L,
    generator: &Arc<Generator>,
    version: Version,
    then: impl FnOnce(Option<Result<(L::Native, Headroom)>>) + Send + 'static,
) {
    loader.prepare_background();
    let weak = Arc::downgrade(generator);
    in_background(move || {
        let Some(code) = weak.upgrade().map(|generator| generator.generate(&version, Urgency::Background)) else {
            return;
        };
        let Some(generator) = weak.upgrade() else { return };
        let headroom = code.as_ref().map(|code| code.headroom.clone()).unwrap_or_default();
        let finish = |native: Option<Result<_>>| then(native.map(|native| Ok((native?, headroom))));
        loader.load_in_background(&generator, &version, code, finish);
    });
}
