//! The JIT's policy: which versions of a kernel are worth making, and when.
//!
//! A small launch starts on a quick version, and a large one on a full version that is specialized for most of its
//! facts. Facts that turn out to vary are given up in a few steps. A kernel that keeps running *tiers up*: it gets a
//! full version in the background, and later ones for the argument values that it spends most time with.
//!
//! ```text
//! launch                   time so far   decision
//! 4096 items, n = 10       0             wait for Quick { narrow }
//! 4096 items, n = 20       5 ms          tier up to Full { narrow, disjoint, local size }; n varies
//! 4096 items, n = 20       45 ms         tier up to Full { narrow, disjoint, local size, n = 20 }
//! ```
//!
//! These rules weigh a compile against its gain. [`prices`] has the numbers.
//!
//! - A launch is large by its work, loops included.
//! - All running time counts, and it adds up across processes through the kernel's [`History`].
//! - A little time earns an [order](Decision::Order) for the next process, which costs this one nothing.
//! - A launch that has usable code, loaded or in the cache, does not wait for better code, unless that very launch is
//!   expected to gain more than the compile takes, or the device is [crowded](Accounting::is_crowded).
//!
//! The policy is a function of what it is told, the time included. It does no I/O, so its tests need no compiler.

pub mod prices;
#[cfg(test)]
mod tests;

use ferrocl_abi::code::{Facts, Headroom, Tier, Version};
pub use prices::FULL_AFTER;
use prices::{CROWDED_SPECIALIZE_AFTER, SPECIALIZE_AFTER};
use serde::{Deserialize, Serialize};

/// Running time is first saved when it is this fraction of its price, and then whenever it has doubled.
const FIRST_SAVE_DIVISOR: u64 = 16;
const MOST_CANDIDATES: usize = 64;
const MOST_REMEMBERED: usize = 24;
/// The last version that launches have to wait for relies on nothing.
pub const MOST_NEEDED: usize = 8;
/// The most versions of a kernel that are loaded although launches could do without them.
pub const MOST_OPTIONAL: usize = 24;

/// How a device's launches count towards a better version.
#[derive(Clone, Copy, Debug)]
pub struct Accounting {
    /// A launch of this many work-items, or of as much work in loops, waits for a full version if it has to wait at all.
    pub large_launch: Option<u64>,
    /// Whether launches fill the few cores that there are. A compile in the background then slows them by more than
    /// quick code gets done meanwhile, so a launch rather waits for it.
    pub is_crowded: bool,
    /// Whether a version is [ordered](Decision::Order) long before it is worth making.
    pub orders_early: bool,
    /// A kernel tiers up only after this many samples, since fewer do not show which arguments vary.
    pub least_samples: u32,
    /// Nanoseconds on the clock after which a kernel that is still launched tiers up, whatever it has cost.
    pub patience: Option<u64>,
    /// This many full versions serve only the launches since the one before. Each later one is more general.
    pub independent_versions: usize,
    /// At most [`MOST_OPTIONAL`].
    pub most_optional: usize,
}

/// The tuning knobs that the user's settings have fixed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Forced {
    pub tier: Option<Tier>,
    pub width: Option<u32>,
    pub checked: bool,
}

impl Forced {
    fn allows(self, version: &Version) -> bool {
        version.width == self.width
            && version.checked == self.checked
            && self.tier.is_none_or(|tier| tier == version.tier)
    }

    fn version(self, tier: Tier, mut facts: Facts) -> Version {
        // The checker must catch a stray address, which need not be near any argument.
        facts.narrow &= !self.checked;
        Version { facts, tier, width: self.width, checked: self.checked, ..Version::default() }
    }
}

/// One launch, as the policy sees it.
#[derive(Clone, Debug)]
pub struct Sample {
    /// All the facts that the device's code can use.
    pub facts: Facts,
    /// Those of them that seldom change and cost much to do without.
    pub lasting: Facts,
    pub items: u64,
}

/// Some running time of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Charge<'a> {
    pub launch: &'a Sample,
    /// The best version that is loaded for the launch.
    pub version: &'a Version,
    pub headroom: &'a Headroom,
    pub nanoseconds: u64,
    /// The time on the clock.
    pub now: u64,
}

/// What running time has earned.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// The version is left to a compiler that has no more to do, usually after the program's end.
    Order(Version),
    /// The version is made now, in the background.
    Make(Version),
}

/// What one process hands on to the next about a kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The full versions that were loaded or earned, the latest last. The cache need not have their code.
    versions: Vec<Version>,
    /// Those that were only ordered. A process takes them from the cache, but has to earn them before it makes them.
    ordered: Vec<Version>,
    /// The time on quick code since the last full version was earned, and what those launches had in common.
    quick_nanoseconds: u64,
    quick_facts: Option<Facts>,
    /// Versions that launches could have used, and the time of those launches. The latest is first.
    candidates: Vec<(Version, u64)>,
}

/// The policy's state for one kernel in one process.
pub struct Policy {
    accounting: Accounting,
    forced: Forced,
    history: History,
    must_save: bool,
    /// The nanoseconds that this process has added to the history, and how many of them are saved.
    counted: u64,
    saved: u64,
    /// What the sampled launches of this process have had in common.
    common: Option<Facts>,
    /// The integer arguments that the compiler has found worth specializing for, in any version.
    specializable: Vec<u32>,
    /// The samples on quick code since the last full version was earned, and the time of the first.
    quick_samples: u32,
    quick_since: Option<u64>,
    /// The part of the history's time on quick code that this process has spent.
    own_quick_nanoseconds: u64,
    /// The order that the launches on quick code have earned, and earlier ones that are no longer wanted.
    quick_order: Option<Version>,
    withdrawn: Vec<Version>,
    orders: usize,
    needed: usize,
    optional: usize,
    full_versions: usize,
}

impl Policy {
    /// `loaded` versions are there already, as in a child after `fork`.
    pub fn new(accounting: Accounting, forced: Forced, history: History, loaded: usize) -> Self {
        Self {
            accounting,
            forced,
            history,
            must_save: false,
            counted: 0,
            saved: 0,
            common: None,
            specializable: Vec::new(),
            quick_samples: 0,
            quick_since: None,
            own_quick_nanoseconds: 0,
            quick_order: None,
            withdrawn: Vec::new(),
            orders: 0,
            needed: 0,
            optional: loaded,
            full_versions: 0,
        }
    }

    /// The history, if it has changed enough to be worth a write. No process knows when it will end, so running time
    /// is saved whenever it has doubled: that takes few writes, and loses at most half.
    pub fn history_to_save(&mut self) -> Option<&History> {
        if !std::mem::take(&mut self.must_save) {
            return None;
        }
        self.saved = self.counted;
        Some(&self.history)
    }

    pub fn take_withdrawn_orders(&mut self) -> Vec<Version> {
        std::mem::take(&mut self.withdrawn)
    }

    /// Whether the kernel may get a version that no launch needs.
    pub fn may_improve(&self) -> bool {
        self.optional < self.accounting.most_optional && self.forced.tier != Some(Tier::Quick)
    }

    /// Stops all optional compiles after one has failed. The next process has to earn that version anew.
    pub fn give_up(&mut self, failed: &Version) {
        self.optional = self.accounting.most_optional;
        self.history.versions.retain(|version| version != failed);
        self.must_save = true;
    }

    /// The best version in the history that suits the launch, beats `current`, and is cached.
    pub fn recall(
        &mut self,
        launch: &Sample,
        current: Option<&Version>,
        is_cached: impl Fn(&Version) -> bool,
    ) -> Option<Version> {
        let known = self.history.versions.iter().chain(&self.history.ordered);
        let best = self.best_of(known, launch, current, is_cached)?;
        self.optional += 1;
        Some(best)
    }

    /// The same, for a version that an earlier process earned and did not get. On a crowded device that is left to the
    /// compiler of that process.
    pub fn resume(&mut self, launch: &Sample, current: &Version) -> Option<Version> {
        let best =
            self.best_of(self.history.versions.iter(), launch, Some(current), |_| !self.accounting.is_crowded)?;
        self.optional += 1;
        Some(best)
    }

    fn best_of<'a>(
        &self,
        versions: impl Iterator<Item = &'a Version>,
        launch: &Sample,
        current: Option<&Version>,
        is_available: impl Fn(&Version) -> bool,
    ) -> Option<Version> {
        if !self.may_improve() {
            return None;
        }
        let is_better = |version: &&Version| current.is_none_or(|current| version.rank() > current.rank());
        let suits = |version: &&Version| self.forced.allows(version) && launch.facts.implies(&version.facts);
        let usable = versions.filter(is_better).filter(suits).filter(|version| is_available(version));
        usable.max_by_key(|version| version.rank()).cloned()
    }

    /// The version for a launch that can use none of those that are loaded. One that `is_cached` goes before any that
    /// would keep the launch waiting. `has_much_work` takes a compiler, and so is asked only if one is needed anyway.
    pub fn first_version(
        &mut self,
        launch: &Sample,
        is_cached: impl Fn(&Version) -> bool,
        has_much_work: impl FnOnce() -> bool,
    ) -> Version {
        if let Some(recalled) = self.recall(launch, None, &is_cached) {
            return recalled;
        }
        let quick = self.forced.version(Tier::Quick, launch.lasting.clone());
        let is_large = |items| launch.items >= items || (!is_cached(&quick) && has_much_work());
        let tier = match self.forced.tier {
            Some(tier) => tier,
            None if self.accounting.large_launch.is_some_and(is_large) => Tier::Full,
            None => Tier::Quick,
        };
        let needed = self.needed(launch, tier);
        match self.fallback(launch, &needed) {
            Some(quick) if !is_cached(&needed) && is_cached(&quick) => quick,
            _ => needed,
        }
    }

    /// Each answer relies on less than the one before, so that a kernel whose launches keep changing soon stops
    /// waiting.
    fn needed(&mut self, launch: &Sample, tier: Tier) -> Version {
        let mut common = self.observe(launch);
        self.needed += 1;
        if self.needed == 1 && self.forced.tier.is_none() {
            common.values.retain(|value| !may_start_a_count(&value.1) || launch.lasting.values.contains(value));
        }
        let facts = match self.needed {
            1..=2 if tier == Tier::Full => common,
            3 if tier == Tier::Full => Facts { values: launch.lasting.values.clone(), ..common },
            ..=4 => launch.lasting.clone(),
            5..MOST_NEEDED => Facts { narrow: common.narrow, ..Facts::default() },
            MOST_NEEDED.. => Facts::default(),
        };
        self.forced.version(tier, facts)
    }

    /// What to try when `failed` cannot be made. A kernel that takes the full pipeline past a limit may still get
    /// through the quick one.
    pub fn fallback(&self, launch: &Sample, failed: &Version) -> Option<Version> {
        let has_choice = failed.tier == Tier::Full && self.forced.tier.is_none();
        has_choice.then(|| self.forced.version(Tier::Quick, launch.lasting.clone()))
    }

    /// Counts running time, and tells what that has now earned.
    pub fn tier_up(&mut self, charge: Charge<'_>) -> Option<Decision> {
        if !self.may_improve() {
            return None;
        }
        let common = self.observe(charge.launch);
        let decision = match charge.version.tier {
            Tier::Quick => self.charge_quick_code(charge, common),
            Tier::Full => self.charge_full_code(charge, common),
        }?;
        match decision {
            Decision::Make(version) => Some(Decision::Make(self.grant(version))),
            Decision::Order(_) if self.orders == MOST_OPTIONAL => None,
            Decision::Order(version) => {
                self.orders += 1;
                self.must_save |= append(&mut self.history.ordered, &version);
                Some(Decision::Order(version))
            }
        }
    }

    /// Whether the next launch on quick code should wait for a full version, however short it is.
    pub fn is_overdue(&self, compile_time: u64) -> bool {
        self.accounting.is_crowded && self.own_quick_nanoseconds >= prices::wait_after(compile_time)
    }

    /// The version for a launch on quick code that waits.
    pub fn tier_up_now(&mut self, launch: &Sample) -> Option<Version> {
        if !self.may_improve() {
            return None;
        }
        let common = self.observe(launch);
        let version = self.leave_quick_code(common);
        Some(self.grant(version))
    }

    /// The version is remembered before it exists, since it may reach the cache after this process has ended.
    fn grant(&mut self, version: Version) -> Version {
        self.optional += 1;
        self.remember(&version);
        self.must_save = true;
        version
    }

    fn charge_quick_code(&mut self, charge: Charge<'_>, mut common: Facts) -> Option<Decision> {
        let History { quick_nanoseconds, quick_facts, .. } = &mut self.history;
        *quick_nanoseconds = quick_nanoseconds.saturating_add(charge.nanoseconds);
        let (total, shared) = (*quick_nanoseconds, quick_facts.get_or_insert_with(|| charge.launch.facts.clone()));
        shared.intersect(&charge.launch.facts);
        common.intersect(shared);
        self.own_quick_nanoseconds = self.own_quick_nanoseconds.saturating_add(charge.nanoseconds);
        self.quick_samples = self.quick_samples.saturating_add(1);
        let age = charge.now.saturating_sub(*self.quick_since.get_or_insert(charge.now));
        let compile_time = prices::compile_time(charge.headroom);
        // Code that was optimized after all gains only from more facts.
        let (order_price, price, crowded_price) = match charge.headroom.tier {
            Tier::Full => (SPECIALIZE_AFTER, SPECIALIZE_AFTER, CROWDED_SPECIALIZE_AFTER),
            // Only a launch that is longer than expected gets that far before another waits.
            Tier::Quick => (prices::order_after(compile_time), FULL_AFTER, compile_time / 2),
        };
        self.count(charge.nanoseconds, price);
        let is_due = if self.accounting.is_crowded {
            self.own_quick_nanoseconds >= crowded_price
        } else {
            total >= price || self.accounting.patience.is_some_and(|patience| age >= patience)
        };
        if is_due && self.quick_samples >= self.accounting.least_samples {
            return Some(Decision::Make(self.leave_quick_code(common)));
        }
        let version = self.forced.version(Tier::Full, common);
        if !self.accounting.orders_early || total < order_price || self.quick_order.as_ref() == Some(&version) {
            return None;
        }
        self.withdraw_quick_order();
        self.quick_order = Some(version.clone());
        Some(Decision::Order(version))
    }

    fn withdraw_quick_order(&mut self) {
        if let Some(order) = self.quick_order.take() {
            self.history.ordered.retain(|version| *version != order);
            self.withdrawn.push(order);
        }
    }

    /// Starts the count of time on quick code anew, and gives what the launches so far had in common.
    fn reset_quick_time(&mut self) -> Option<Facts> {
        self.withdraw_quick_order();
        (self.history.quick_nanoseconds, self.own_quick_nanoseconds) = (0, 0);
        (self.quick_samples, self.quick_since) = (0, None);
        self.history.quick_facts.take()
    }

    /// The full version for all the launches that have paid for it, in this process and in earlier ones.
    fn leave_quick_code(&mut self, mut common: Facts) -> Version {
        if let Some(facts) = self.reset_quick_time() {
            common.intersect(&facts);
        }
        self.full_versions += 1;
        if self.full_versions < self.accounting.independent_versions {
            self.common = None;
        }
        self.forced.version(Tier::Full, common)
    }

    /// Notes time that has been added to the history, towards a version that costs `price`.
    fn count(&mut self, nanoseconds: u64, price: u64) {
        self.counted = self.counted.saturating_add(nanoseconds);
        self.must_save |= self.counted - self.saved >= self.saved.max(price / FIRST_SAVE_DIVISOR);
    }

    /// The time counts for a version with this launch's own facts, and for one with those that all launches share.
    fn charge_full_code(&mut self, charge: Charge<'_>, common: Facts) -> Option<Decision> {
        let samplers = &charge.launch.lasting.values;
        let [own, shared] = [charge.launch.facts.clone(), common].map(|mut facts| {
            facts.values.retain(|value| self.specializable.contains(&value.0) || samplers.contains(value));
            self.forced.version(Tier::Full, facts)
        });
        let early = prices::order_specialized_after(prices::compile_time(charge.headroom));
        let mut candidates = vec![(shared, if self.accounting.orders_early { early } else { SPECIALIZE_AFTER })];
        if own != candidates[0].0 {
            candidates.insert(0, (own, SPECIALIZE_AFTER));
        }
        candidates.retain(|(candidate, _)| candidate.rank() > charge.version.rank());
        if !candidates.is_empty() {
            self.count(charge.nanoseconds, SPECIALIZE_AFTER);
        }
        candidates.iter().find_map(|(candidate, order_price)| self.credit(candidate, charge.nanoseconds, *order_price))
    }

    /// Tells what the candidate has now earned. The one that was credited longest ago is forgotten.
    fn credit(&mut self, candidate: &Version, nanoseconds: u64, order_price: u64) -> Option<Decision> {
        let (candidate, before) = match self.history.candidates.iter().position(|(known, _)| known == candidate) {
            Some(index) => self.history.candidates.remove(index),
            None => (candidate.clone(), 0),
        };
        let total = before.saturating_add(nanoseconds);
        if total >= if self.accounting.is_crowded { CROWDED_SPECIALIZE_AFTER } else { SPECIALIZE_AFTER } {
            return Some(Decision::Make(candidate));
        }
        self.history.candidates.truncate(MOST_CANDIDATES - 1);
        self.history.candidates.insert(0, (candidate.clone(), total));
        (before < order_price && total >= order_price).then_some(Decision::Order(candidate))
    }

    /// Gives what this launch has in common with those before it.
    fn observe(&mut self, launch: &Sample) -> Facts {
        let common = self.common.get_or_insert_with(|| launch.facts.clone());
        common.intersect(&launch.facts);
        common.clone()
    }

    /// Notes a version that has been loaded.
    pub fn loaded(&mut self, version: &Version, headroom: &Headroom) {
        for &argument in &headroom.worth_specializing {
            if !self.specializable.contains(&argument) {
                self.specializable.push(argument);
            }
        }
        if let Some(index) = self.history.ordered.iter().position(|ordered| ordered == version) {
            self.history.ordered.remove(index);
            if self.history.quick_facts.as_ref().is_some_and(|facts| facts.implies(&version.facts)) {
                self.reset_quick_time();
            }
        }
        self.remember(version);
    }

    fn remember(&mut self, version: &Version) {
        if version.tier == Tier::Full {
            self.must_save |= append(&mut self.history.versions, version);
        }
    }
}

/// Tells whether the version was new to the list, which forgets its oldest.
fn append(versions: &mut Vec<Version>, version: &Version) -> bool {
    let is_new = !versions.contains(version);
    if is_new {
        versions.push(version.clone());
        versions.drain(..versions.len().saturating_sub(MOST_REMEMBERED));
    }
    is_new
}

/// A step, an offset or a direction tends to start at 0, 1 or -1, and to differ in the next launch. A size seldom does.
fn may_start_a_count(bytes: &[u8]) -> bool {
    matches!(bytes, [0 | 1, high @ ..] if high.iter().all(|&byte| byte == 0)) || bytes.iter().all(|&byte| byte == 0xff)
}
