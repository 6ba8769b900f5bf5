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
//! The policy is a function of what it is told, the time included. It does no I/O, so its tests need no compiler.

#[cfg(test)]
mod tests;

use ferrocl_abi::code::{Facts, Headroom, Tier, Version};

/// Nanoseconds on quick code that earn a full version.
pub const FULL_AFTER: u64 = 5_000_000;
/// Nanoseconds on optimized code that earn a version with more facts.
const SPECIALIZE_AFTER: u64 = 40_000_000;
/// Nanoseconds on quick code during a background compile, after which the next process should wait for that version.
const WORTH_WAITING: u64 = 50_000_000;
const MOST_CANDIDATES: usize = 64;
const MOST_REMEMBERED: usize = 24;
/// The last version that launches have to wait for relies on nothing.
pub const MOST_NEEDED: usize = 8;
/// The most versions of a kernel that are loaded although launches could do without them.
pub const MOST_OPTIONAL: usize = 24;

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

/// The policy's state for one kernel in one process.
pub struct Policy {
    accounting: Accounting,
    forced: Forced,
    /// The full versions of this and earlier processes, the latest last.
    remembered: Vec<Version>,
    /// What the sampled launches have had in common.
    common: Option<Facts>,
    /// The integer arguments that the compiler has found worth specializing for, in any version.
    specializable: Vec<u32>,
    on_quick_code: Stretch,
    /// Versions that launches could have used, and the time of those launches. The latest is first.
    candidates: Vec<(Version, u64)>,
    needed: usize,
    optional: usize,
    full_versions: usize,
}

/// The launches on quick code since the last full version was earned.
#[derive(Default)]
struct Stretch {
    nanoseconds: u64,
    samples: u32,
    /// When the first of them was sampled.
    since: Option<u64>,
}

impl Policy {
    /// `loaded` versions are there already, as in a child after `fork`.
    pub fn new(accounting: Accounting, forced: Forced, remembered: Vec<Version>, loaded: usize) -> Self {
        Self {
            accounting,
            forced,
            remembered,
            common: None,
            specializable: Vec::new(),
            on_quick_code: Stretch::default(),
            candidates: Vec::new(),
            needed: 0,
            optional: loaded,
            full_versions: 0,
        }
    }

    /// Whether the kernel may get a version that no launch needs.
    pub fn may_improve(&self) -> bool {
        self.optional < self.accounting.most_optional && self.forced.tier != Some(Tier::Quick)
    }

    /// Stops all optional compiles, after one has failed.
    pub fn give_up(&mut self) {
        self.optional = self.accounting.most_optional;
    }

    /// The best version for the launch that an earlier process found useful, if it beats `current`.
    pub fn recall(&mut self, launch: &Sample, current: Option<&Version>) -> Option<Version> {
        if !self.may_improve() {
            return None;
        }
        let suits = |version: &&Version| self.forced.allows(version) && launch.facts.implies(&version.facts);
        let best = self.remembered.iter().filter(suits).max_by_key(|version| version.rank())?;
        if current.is_some_and(|current| current.rank() >= best.rank()) {
            return None;
        }
        self.optional += 1;
        Some(best.clone())
    }

    /// The version to make for a launch that can use none of those at hand. Each answer relies on less than the one
    /// before, so that a kernel whose launches keep changing soon stops waiting.
    pub fn needed(&mut self, launch: &Sample) -> Version {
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
        self.optional += 1;
        Some(earned)
    }

    fn charge_quick_code(&mut self, charge: Charge<'_>, common: Facts) -> Option<Version> {
        let stretch = &mut self.on_quick_code;
        stretch.nanoseconds = stretch.nanoseconds.saturating_add(charge.nanoseconds);
        stretch.samples = stretch.samples.saturating_add(1);
        let age = charge.now.saturating_sub(*stretch.since.get_or_insert(charge.now));
        // Code that was optimized after all gains only from more facts.
        let price = if charge.headroom.tier == Tier::Full { SPECIALIZE_AFTER } else { FULL_AFTER };
        let is_due = stretch.nanoseconds >= price || self.accounting.patience.is_some_and(|patience| age >= patience);
        if !is_due || stretch.samples < self.accounting.least_samples {
            return None;
        }
        self.on_quick_code = Stretch::default();
        self.full_versions += 1;
        if self.full_versions < self.accounting.independent_versions {
            self.common = None;
        }
        Some(self.forced.version(Tier::Full, common))
    }

    /// The time counts for a version with this launch's own facts, and for one with those that all launches share.
    fn charge_full_code(&mut self, charge: Charge<'_>, common: Facts) -> Option<Version> {
        for mut facts in [charge.launch.facts.clone(), common] {
            let samplers = &charge.launch.lasting.values;
            facts.values.retain(|value| self.specializable.contains(&value.0) || samplers.contains(value));
            let candidate = self.forced.version(Tier::Full, facts);
            if candidate.rank() > charge.version.rank() && self.credit(&candidate, charge.nanoseconds) {
                return Some(candidate);
            }
        }
        None
    }

    /// Tells whether the candidate has now been earned. The one that was credited longest ago is forgotten.
    fn credit(&mut self, candidate: &Version, nanoseconds: u64) -> bool {
        let (candidate, before) = match self.candidates.iter().position(|(known, _)| known == candidate) {
            Some(index) => self.candidates.remove(index),
            None => (candidate.clone(), 0),
        };
        let total = before.saturating_add(nanoseconds);
        if total >= SPECIALIZE_AFTER {
            return true;
        }
        self.candidates.truncate(MOST_CANDIDATES - 1);
        self.candidates.insert(0, (candidate, total));
        false
    }

    /// Gives what this launch has in common with those before it.
    fn observe(&mut self, launch: &Sample) -> Facts {
        let common = self.common.get_or_insert_with(|| launch.facts.clone());
        common.intersect(&launch.facts);
        common.clone()
    }

    /// Notes a version that has been loaded. Gives the list for the next process, if that has changed.
    pub fn loaded(&mut self, version: &Version, headroom: &Headroom) -> Option<&[Version]> {
        for &argument in &headroom.worth_specializing {
            if !self.specializable.contains(&argument) {
                self.specializable.push(argument);
            }
        }
        self.remember(version)
    }

    /// As [`Self::loaded`], for a version that is still being made after `nanoseconds` on quick code.
    pub fn still_compiling(&mut self, version: &Version, nanoseconds: u64) -> Option<&[Version]> {
        if nanoseconds < WORTH_WAITING {
            return None;
        }
        self.remember(version)
    }

    fn remember(&mut self, version: &Version) -> Option<&[Version]> {
        if version.tier == Tier::Quick || self.remembered.contains(version) {
            return None;
        }
        self.remembered.push(version.clone());
        self.remembered.drain(..self.remembered.len().saturating_sub(MOST_REMEMBERED));
        Some(&self.remembered)
    }
}
