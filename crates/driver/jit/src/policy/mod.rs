//! The JIT's policy: which versions of a kernel are worth making, and when.
//!
//! A small launch starts on a quick version, and a large one on a full version that is specialized for all of its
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
//! Three rules weigh a compile against its gain:
//!
//! - All running time counts, and it adds up across processes through the kernel's [`History`].
//! - A launch that has usable code, loaded or in the cache, does not wait for better code,
//! - unless that very launch is expected to gain more than the compile takes: see [`worth_waiting_from`].
//!
//! The policy is a function of what it is told, the time included. It does no I/O, so its tests need no compiler.

#[cfg(test)]
mod tests;

use ferrocl_abi::code::{Facts, Headroom, Tier, Version};
use serde::{Deserialize, Serialize};

/// Nanoseconds on quick code that earn a full version.
pub const FULL_AFTER: u64 = 5_000_000;
/// Nanoseconds on optimized code that earn a version with more facts.
const SPECIALIZE_AFTER: u64 = 40_000_000;
/// Running time is first saved when it is this fraction of its price, and then whenever it has doubled.
const FIRST_SAVE_DIVISOR: u64 = 16;
const MOST_CANDIDATES: usize = 64;
const MOST_REMEMBERED: usize = 24;
/// The last version that launches have to wait for relies on nothing.
pub const MOST_NEEDED: usize = 8;
/// The most versions of a kernel that are loaded although launches could do without them.
pub const MOST_OPTIONAL: usize = 24;

/// The nanoseconds on quick code from which a launch gains more from a full version than it takes to make one.
/// `code_bytes` is the size of the quick version.
pub fn worth_waiting_from(code_bytes: usize) -> u64 {
    /// A full compile: a fixed part, and one for each byte of quick code. They fit the processor time of kernels from
    /// 4 to 200 KB to within a factor of about two.
    const COMPILE_NANOSECONDS: u64 = 20_000_000;
    const COMPILE_NANOSECONDS_PER_BYTE: u64 = 7_000;
    /// On the cautious side, since a needless wait is what users notice.
    const SPEED_UP: u64 = 3;
    let compile = COMPILE_NANOSECONDS + COMPILE_NANOSECONDS_PER_BYTE * code_bytes as u64;
    compile * SPEED_UP / (SPEED_UP - 1)
}

/// How a device's launches count towards a better version.
#[derive(Clone, Copy, Debug)]
pub struct Accounting {
    /// A launch of this many work-items waits for a full version if it has to wait at all.
    pub large_launch: Option<u64>,
    /// The policy hears of one launch in this many nanoseconds of running.
    pub sample_interval: u64,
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
        Version { facts, tier, width: self.width, registers: None, checked: self.checked }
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

/// What one process hands on to the next about a kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The full versions that were loaded or earned, the latest last. The cache need not have their code.
    versions: Vec<Version>,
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

    /// The best version in the history that suits the launch, beats `current`, and passes `is_available`.
    pub fn recall(
        &mut self,
        launch: &Sample,
        current: Option<&Version>,
        is_available: impl Fn(&Version) -> bool,
    ) -> Option<Version> {
        if !self.may_improve() {
            return None;
        }
        let is_better = |version: &&Version| current.is_none_or(|current| version.rank() > current.rank());
        let suits = |version: &&Version| self.forced.allows(version) && launch.facts.implies(&version.facts);
        let usable = self.history.versions.iter().filter(is_better).filter(suits);
        let best = usable.filter(|version| is_available(version)).max_by_key(|version| version.rank())?;
        self.optional += 1;
        Some(best.clone())
    }

    /// The version for a launch that can use none of those that are loaded. One that `is_cached` goes before any that
    /// would keep the launch waiting.
    pub fn first_version(&mut self, launch: &Sample, is_cached: impl Fn(&Version) -> bool) -> Version {
        if let Some(recalled) = self.recall(launch, None, &is_cached) {
            return recalled;
        }
        let needed = self.needed(launch);
        match self.fallback(launch, &needed) {
            Some(quick) if !is_cached(&needed) && is_cached(&quick) => quick,
            _ => needed,
        }
    }

    /// Each answer relies on less than the one before, so that a kernel whose launches keep changing soon stops
    /// waiting.
    fn needed(&mut self, launch: &Sample) -> Version {
        let is_large = self.accounting.large_launch.is_some_and(|items| launch.items >= items);
        let tier = self.forced.tier.unwrap_or(if is_large { Tier::Full } else { Tier::Quick });
        let common = self.observe(launch);
        self.needed += 1;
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

    /// Counts running time, and gives the version that it has now earned.
    pub fn tier_up(&mut self, charge: Charge<'_>) -> Option<Version> {
        if !self.may_improve() {
            return None;
        }
        let common = self.observe(charge.launch);
        let earned = match charge.version.tier {
            Tier::Quick => self.charge_quick_code(charge, common),
            Tier::Full => self.charge_full_code(charge, common),
        }?;
        Some(self.grant(earned))
    }

    /// The version for a launch on quick code that is [worth waiting for](worth_waiting_from).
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

    fn charge_quick_code(&mut self, charge: Charge<'_>, common: Facts) -> Option<Version> {
        let History { quick_nanoseconds, quick_facts, .. } = &mut self.history;
        *quick_nanoseconds = quick_nanoseconds.saturating_add(charge.nanoseconds);
        quick_facts.get_or_insert_with(|| charge.launch.facts.clone()).intersect(&charge.launch.facts);
        self.quick_samples = self.quick_samples.saturating_add(1);
        let age = charge.now.saturating_sub(*self.quick_since.get_or_insert(charge.now));
        // Code that was optimized after all gains only from more facts.
        let price = if charge.headroom.tier == Tier::Full { SPECIALIZE_AFTER } else { FULL_AFTER };
        let is_due = *quick_nanoseconds >= price || self.accounting.patience.is_some_and(|patience| age >= patience);
        self.count(charge.nanoseconds, price);
        if !is_due || self.quick_samples < self.accounting.least_samples {
            return None;
        }
        Some(self.leave_quick_code(common))
    }

    /// The full version for all the launches that have paid for it, in this process and in earlier ones.
    fn leave_quick_code(&mut self, mut common: Facts) -> Version {
        if let Some(facts) = self.history.quick_facts.take() {
            common.intersect(&facts);
        }
        (self.history.quick_nanoseconds, self.quick_samples, self.quick_since) = (0, 0, None);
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
    fn charge_full_code(&mut self, charge: Charge<'_>, common: Facts) -> Option<Version> {
        let samplers = &charge.launch.lasting.values;
        let mut candidates = Vec::from([charge.launch.facts.clone(), common].map(|mut facts| {
            facts.values.retain(|value| self.specializable.contains(&value.0) || samplers.contains(value));
            self.forced.version(Tier::Full, facts)
        }));
        candidates.retain(|candidate| candidate.rank() > charge.version.rank());
        if !candidates.is_empty() {
            self.count(charge.nanoseconds, SPECIALIZE_AFTER);
        }
        candidates.into_iter().find(|candidate| self.credit(candidate, charge.nanoseconds))
    }

    /// Tells whether the candidate has now been earned. The one that was credited longest ago is forgotten.
    fn credit(&mut self, candidate: &Version, nanoseconds: u64) -> bool {
        let (candidate, before) = match self.history.candidates.iter().position(|(known, _)| known == candidate) {
            Some(index) => self.history.candidates.remove(index),
            None => (candidate.clone(), 0),
        };
        let total = before.saturating_add(nanoseconds);
        if total >= SPECIALIZE_AFTER {
            return true;
        }
        self.history.candidates.truncate(MOST_CANDIDATES - 1);
        self.history.candidates.insert(0, (candidate, total));
        false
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
        self.remember(version);
    }

    fn remember(&mut self, version: &Version) {
        let versions = &mut self.history.versions;
        if version.tier == Tier::Full && !versions.contains(version) {
            versions.push(version.clone());
            versions.drain(..versions.len().saturating_sub(MOST_REMEMBERED));
            self.must_save = true;
        }
    }
}
