//! The JIT's state machine for one kernel on one device.
//!
//! Loaded versions go into slots that are filled once and kept as long as the kernel, so a launch finds its version
//! without a lock, and borrows it. All else is off that path, under one mutex:
//!
//! - A launch that no version suits *waits* for one, and falls back to quick code if the full tier fails.
//! - A first launch that is behind others in its queue has its version made *ahead*, beside theirs.
//! - The device *charges* the time of its launches. When the [policy](crate::policy) says so, a better version is made
//!   in the background, one at a time. If that fails, the kernel gets no further ones.
//! - A launch on quick code waits for a full version too, if it is expected to outlast the compile or that is overdue.
//! - The kernel's *history* is kept in the disk cache, so that the next process goes on where this one left off.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_abi::code::{Code, Headroom, Tier, Version};
use ferrocl_abi::program::Kernel;
use ferrocl_device::{Error, NdRange, Result};
use ferrocl_os::process::{PerProcess, between_forks, lock};
use ferrocl_os::{clock, cores, settings};

use crate::compiler::{Generator, Urgency, ahead_of_launch, companions, in_background};
use crate::facts::LaunchFacts;
use crate::journal::Timer;
use crate::policy::{Accounting, Charge, Decision, Forced, MOST_NEEDED, MOST_OPTIONAL, Policy, Sample, prices};

/// A device may turn down even the version that relies on nothing, and then needs it loaded in another way.
const SPARE_SLOTS: usize = 4;
const SLOTS: usize = MOST_NEEDED + MOST_OPTIONAL + SPARE_SLOTS;

/// What the JIT asks of a device. A value stands for one launch, and holds what loading code for it takes.
pub trait Loader: Copy + Send + 'static {
    /// A version as the device runs it.
    type Native: Send + Sync + 'static;

    /// The policy hears of one launch in this many nanoseconds of running.
    const SAMPLE_INTERVAL: u64;

    fn accounting() -> Accounting;

    fn forced(kernel: &Kernel) -> Forced;

    /// The launch with the facts that this device's code can use.
    fn sample(launch: &LaunchFacts<'_>) -> Sample {
        launch.sample()
    }

    /// Whether the launch can run this code, given that the facts hold.
    fn admits(self, _native: &Self::Native) -> bool {
        true
    }

    /// The nanoseconds that the launch is expected to take with this code, if the device can tell.
    fn expected_time(self, _native: &Self::Native, _launch: &LaunchFacts<'_>) -> Option<u64> {
        None
    }

    /// Whether the version can be loaded with no compiler at all.
    fn is_cached(self, generator: &Generator, version: &Version) -> bool {
        generator.is_cached(version)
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
    /// Whether the next launch waits for a full version.
    is_overdue: AtomicBool,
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
    /// What is being made in the background.
    pending: Option<Arc<Compile>>,
}

/// A launch that lacks a version, apart from its memory.
struct Need {
    sample: Sample,
    range: NdRange,
    buffer_bytes: u64,
}

impl Need {
    #[cold]
    fn of<L: Loader>(facts: &LaunchFacts<'_>) -> Self {
        let buffer_bytes = facts.launch.memory.iter().map(|argument| argument.size).fold(0, u64::saturating_add);
        Self { sample: L::sample(facts), range: facts.launch.range, buffer_bytes }
    }
}

/// A compile that is done once, by whichever comes first: a background thread, or a launch that waits for it.
struct Compile {
    version: Version,
    code: OnceLock<Result<Code>>,
}

impl Compile {
    fn finish(&self, generator: &Generator, urgency: Urgency) -> Result<Code> {
        self.code.get_or_init(|| generator.generate(&self.version, urgency)).clone()
    }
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

    /// The version for a launch. This waits for the compiler if none of those at hand suits, or if the launch gains
    /// more than it waits.
    pub fn choose(&self, loader: L, launch: &LaunchFacts<'_>) -> Result<&Loaded<L::Native>> {
        let Some(loaded) = self.best(loader, launch) else {
            return self.make_needed(loader, &Need::of::<L>(launch), Urgency::Awaited);
        };
        let compile_time = prices::compile_time(&loaded.headroom);
        let outlasts_compile = |time| time >= prices::worth_waiting_from(compile_time);
        if loaded.headroom.tier == Tier::Quick
            && (loaded.is_overdue.load(Relaxed)
                || loader.expected_time(&loaded.native, launch).is_some_and(outlasts_compile))
        {
            loaded.is_overdue.store(false, Relaxed);
            return Ok(self.wait_for_full(loader, &L::sample(launch), compile_time).unwrap_or(loaded));
        }
        Ok(loaded)
    }

    /// Starts to make what [`Self::choose`] would wait for. After a failure the launch tries by itself, and reports it.
    pub fn prefetch(self: &Arc<Self>, loader: L, launch: &LaunchFacts<'_>) {
        if cores::count() > 1 && self.best(loader, launch).is_none() {
            let (versions, need) = (Arc::downgrade(self), Need::of::<L>(launch));
            ahead_of_launch(move || {
                if let Some(versions) = versions.upgrade() {
                    _ = versions.make_needed(loader, &need, Urgency::Background);
                }
            });
        }
    }

    /// A launch will soon wait for it in any case, so `now` only tells the journal whether one does already.
    #[cold]
    fn make_needed(&self, loader: L, need: &Need, now: Urgency) -> Result<&Loaded<L::Native>> {
        let _timer = Timer::start(&self.kernel().name, now);
        let launch = &need.sample;
        let state = &mut *lock(self.state());
        // Another thread may have made one while this one waited for the lock.
        if let Some(loaded) = self.best_for_sample(loader, launch) {
            return Ok(loaded);
        }
        let is_cached = |version: &Version| loader.is_cached(&self.generator, version);
        let has_much_work = || {
            let work = self.generator.estimate(&need.range, &launch.facts);
            work.is_some_and(|work| prices::is_large(work, launch.items, need.buffer_bytes))
        };
        let mut version = state.policy.first_version(launch, is_cached, has_much_work);
        let mut code = self.generator.generate(&version, Urgency::Awaited);
        if code.is_err()
            && let Some(fallback) = state.policy.fallback(launch, &version)
        {
            version = fallback;
            code = self.generator.generate(&version, Urgency::Awaited);
        }
        self.load(state, loader, &version, code?)
    }

    /// None if the launch has to stay on quick code.
    #[cold]
    fn wait_for_full(&self, loader: L, launch: &Sample, compile_time: u64) -> Option<&Loaded<L::Native>> {
        let _timer = Timer::start(&self.kernel().name, Urgency::Awaited);
        let state = &mut *lock(self.state());
        if let Some(loaded) = self.best_for_sample(loader, launch).filter(|best| best.version.tier == Tier::Full) {
            return Some(loaded);
        }
        let compile = match state.pending.take_if(|pending| launch.facts.implies(&pending.version.facts)) {
            Some(pending) => pending,
            None => Arc::new(Compile { version: state.policy.tier_up_now(launch)?, code: OnceLock::new() }),
        };
        settings::log(format_args!("a launch of {} waits for a full version", self.kernel().name));
        self.save_history(state);
        let finish = || compile.finish(&self.generator, Urgency::Awaited);
        let is_cached = self.generator.is_cached(&compile.version);
        let code = if is_cached { finish() } else { companions::make_during(compile_time, finish) };
        let outcome = code.and_then(|code| self.load(state, loader, &compile.version, code));
        self.or_give_up(state, &compile.version, outcome).filter(|loaded| loader.admits(&loaded.native))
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
        if unsampled < L::SAMPLE_INTERVAL {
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
        if state.pending.is_some() {
            return true;
        }
        if !state.policy.may_improve() {
            return false;
        }
        let launch = &sample();
        let best = self.best_for_sample(loader, launch).unwrap_or(loaded);
        let Loaded { version, headroom, .. } = best;
        let compile_time = prices::compile_time(headroom);
        if self.fetch_remembered(state, loader, version, launch) {
            return true;
        }
        let decision = state.policy.tier_up(Charge { launch, version, headroom, nanoseconds, now: clock::now() });
        self.save_history(state);
        match decision {
            Some(Decision::Order(version)) => {
                self.generator.order(&version);
                if headroom.tier == Tier::Quick {
                    companions::offer(&self.generator, version, compile_time);
                }
            }
            Some(Decision::Make(version)) => self.start_in_background(state, loader, version),
            None => {}
        }
        if state.policy.is_overdue(compile_time) || (L::accounting().is_crowded && state.pending.is_some()) {
            best.is_overdue.store(true, Relaxed);
        }
        true
    }

    /// Gets what an earlier process found better than `current` for such a launch. [`Self::charge`] does that too, so
    /// this is for a launch that is only being prepared.
    pub fn recall(self: &Arc<Self>, loader: L, current: &Loaded<L::Native>, launch: &Sample) {
        if let Ok(mut state) = self.state().try_lock()
            && state.pending.is_none()
        {
            self.fetch_remembered(&mut state, loader, &current.version, launch);
        }
    }

    /// Loads a better version from the cache, or else has one made that an earlier process earned. Tells whether there
    /// was either.
    fn fetch_remembered(self: &Arc<Self>, state: &mut State, loader: L, current: &Version, launch: &Sample) -> bool {
        let is_cached = |version: &Version| loader.is_cached(&self.generator, version);
        let cached = state.policy.recall(launch, Some(current), is_cached);
        let code = cached.as_ref().and_then(|version| self.generator.cached(version));
        let Some(version) = cached.or_else(|| state.policy.resume(launch, current)) else {
            return false;
        };
        match code {
            Some(code) => {
                let outcome = self.load(state, loader, &version, code);
                self.or_give_up(state, &version, outcome);
            }
            None => self.start_in_background(state, loader, version),
        }
        true
    }

    fn start_in_background(self: &Arc<Self>, state: &mut State, loader: L, version: Version) {
        self.generator.order(&version);
        let compile = Arc::new(Compile { version, code: OnceLock::new() });
        state.pending = Some(compile.clone());
        let (versions, job) = (Arc::downgrade(self), compile.clone());
        let make = move |generator: &Generator| {
            let code = job.finish(generator, Urgency::Background);
            generator.close_order(&job.version);
            code
        };
        run_in_background(loader, &self.generator, compile.version.clone(), make, move |made| {
            let Some(versions) = versions.upgrade() else { return };
            let state = &mut *lock(versions.state());
            // A launch that waited for this version has loaded it by itself.
            if state.pending.take_if(|pending| Arc::ptr_eq(pending, &compile)).is_some()
                && let Some(made) = made
            {
                let outcome = made.and_then(|made| versions.publish(state, &compile.version, made));
                versions.or_give_up(state, &compile.version, outcome);
            }
        });
    }

    fn or_give_up<T>(&self, state: &mut State, version: &Version, outcome: Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            state.policy.give_up(version);
            self.save_history(state);
            settings::log(format_args!("{} gets no further versions: {error}", self.kernel().name));
        }
        outcome.ok()
    }

    fn load(&self, state: &mut State, loader: L, version: &Version, code: Code) -> Result<&Loaded<L::Native>> {
        let headroom = code.headroom.clone();
        let native = loader.load(&self.generator, version, code)?;
        self.publish(state, version, Made { native, headroom })
    }

    /// Lets launches see a version. The lock on the state makes this thread the only one that fills a slot.
    fn publish(&self, state: &mut State, version: &Version, made: Made<L::Native>) -> Result<&Loaded<L::Native>> {
        let (name, Made { native, headroom }) = (&self.kernel().name, made);
        let Some(slot) = self.slots.get(self.count()) else {
            return Err(Error::OutOfResources(format!("{name} has too many versions")));
        };
        state.policy.loaded(version, &headroom);
        self.save_history(state);
        let tier = if version.tier == Tier::Full { "full" } else { "quick" };
        settings::log(format_args!("loaded a {tier} version of {name}"));
        let loaded = Box::new(Loaded {
            version: version.clone(),
            native,
            is_overdue: AtomicBool::new(false),
            headroom,
            rank: version.rank(),
            unsampled: AtomicU64::new(0),
        });
        // A child must not find the slot half filled, or filled and not counted.
        Ok(between_forks(|| {
            let loaded = slot.get_or_init(|| loaded);
            self.count.fetch_add(1, Release);
            &**loaded
        }))
    }

    fn save_history(&self, state: &mut State) {
        for version in state.policy.take_withdrawn_orders() {
            self.generator.close_order(&version);
            companions::withdraw(&self.generator, &version);
        }
        if let Some(history) = state.policy.history_to_save() {
            self.generator.save_history(history);
        }
    }

    fn state(&self) -> &Mutex<State> {
        self.state.get_or_init(|| {
            let policy = Policy::new(L::accounting(), L::forced(self.kernel()), self.generator.history(), self.count());
            Mutex::new(State { policy, pending: None })
        })
    }
}

/// Loaded code that launches cannot see yet.
struct Made<Native> {
    native: Native,
    headroom: Headroom,
}

/// Makes and loads a version on another thread, for an autotuner. `then` gets nothing if the program is done with the
/// device. It may not be called at all once the kernel has been released.
pub fn make_in_background<L: Loader>(
    loader: L,
    generator: &Arc<Generator>,
    version: Version,
    then: impl FnOnce(Option<Result<L::Native>>) + Send + 'static,
) {
    let wanted = version.clone();
    let make = move |generator: &Generator| generator.generate(&wanted, Urgency::Background);
    run_in_background(loader, generator, version, make, |made| then(made.map(|made| Ok(made?.native))));
}

/// A kernel that is released before its turn is passed over, so that it holds up none that still runs.
fn run_in_background<L: Loader>(
    loader: L,
    generator: &Arc<Generator>,
    version: Version,
    make: impl FnOnce(&Generator) -> Result<Code> + Send + 'static,
    then: impl FnOnce(Option<Result<Made<L::Native>>>) + Send + 'static,
) {
    loader.prepare_background();
    let weak = Arc::downgrade(generator);
    in_background(move || {
        let _timer = weak.upgrade().and_then(|generator| Timer::start(&generator.kernel().name, Urgency::Background));
        let Some(code) = weak.upgrade().map(|generator| make(&generator)) else { return };
        let Some(generator) = weak.upgrade() else { return };
        let headroom = code.as_ref().map(|code| code.headroom.clone()).unwrap_or_default();
        loader.load_in_background(&generator, &version, code, |native| {
            then(native.map(|native| Ok(Made { native: native?, headroom })));
        });
    });
}
