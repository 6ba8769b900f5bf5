//! Decides which versions of a kernel are worth making.
//!
//! A small launch starts on a quick version, and a large one on a full version made for all of its facts. LaunchFacts that
//! turn out to vary are given up, in a few steps. A kernel that keeps running earns further versions in the background.

use ferrocl_abi::code::{Facts, Tier, Version};
use ferrocl_jit::facts::LaunchFacts;
use ferrocl_os::settings;

use super::shape::product;

/// Work-items.
const LARGE_LAUNCH: u64 = 1 << 16;
/// Nanoseconds of running that earn a full version, and one for more facts.
const EARNS_FULL: u64 = 5_000_000;
const EARNS_SPECIAL: u64 = 40_000_000;
const MOST_CANDIDATES: usize = 64;
/// Launches wait for at most this many versions. The last relies on nothing.
pub const MOST_AWAITED: usize = 8;

#[derive(Clone, Copy)]
pub struct Forced {
    pub tier: Option<Tier>,
    pub width: Option<u32>,
    pub checked: bool,
}

impl Forced {
    pub fn get() -> Self {
        match settings::check_records() {
            Some(_) => Self { tier: Some(Tier::Quick), width: Some(1), checked: true },
            None => Self { tier: settings::forced_tier(), width: settings::forced_width(), checked: false },
        }
    }

    pub fn allows(self, version: &Version) -> bool {
        version.width == self.width
            && version.checked == self.checked
            && self.tier.is_none_or(|tier| tier == version.tier)
    }
}

pub struct Policy {
    forced: Forced,
    /// What all launches so far have had in common.
    common: Option<Facts>,
    awaited: usize,
    quick_nanoseconds: u64,
    /// Versions that launches could have used, and the time of those launches.
    candidates: Vec<(Version, u64)>,
}

impl Policy {
    pub fn new(forced: Forced) -> Self {
        Self { forced, common: None, awaited: 0, quick_nanoseconds: 0, candidates: Vec::new() }
    }

    /// The version to make for a launch that can use none of those at hand.
    pub fn needed(&mut self, facts: &LaunchFacts<'_>) -> Version {
        let is_large = product(facts.launch.range.global) >= LARGE_LAUNCH;
        let tier = self.forced.tier.unwrap_or(if is_large { Tier::Full } else { Tier::Quick });
        let common = self.observe(facts);
        self.awaited += 1;
        let version = match (self.awaited, tier) {
            (MOST_AWAITED.., _) => Facts::default(),
            (5.., _) => Facts { narrow: common.narrow, ..Facts::default() },
            (4, _) | (_, Tier::Quick) => facts.lasting(),
            (3, _) => Facts { values: facts.lasting().values, ..common },
            _ => common,
        };
        self.finish(version, tier)
    }

    /// Notes that a launch ran for a while on `current`, and tells if another version has now been earned.
    pub fn earned(
        &mut self,
        facts: &LaunchFacts<'_>,
        current: &Version,
        is_thorough: bool,
        fixable: &[u32],
        nanoseconds: u64,
    ) -> Option<Version> {
        let common = self.observe(facts);
        if self.forced.tier == Some(Tier::Quick) {
            return None;
        }
        if current.tier == Tier::Quick {
            self.quick_nanoseconds += nanoseconds;
            self.quick_nanoseconds.checked_sub(if is_thorough { EARNS_SPECIAL } else { EARNS_FULL })?;
            self.quick_nanoseconds = 0;
            return Some(self.finish(common, Tier::Full));
        }
        let samplers = facts.lasting().values;
        [facts.all(), common].into_iter().find_map(|mut version| {
            version.values.retain(|value| fixable.contains(&value.0) || samplers.contains(value));
            let version = self.finish(version, Tier::Full);
            (version.rank() > current.rank() && self.credit(&version, nanoseconds)).then_some(version)
        })
    }

    fn observe(&mut self, facts: &LaunchFacts<'_>) -> Facts {
        let common = self.common.get_or_insert_with(|| facts.all());
        facts.weaken(common);
        common.clone()
    }

    fn finish(&self, facts: Facts, tier: Tier) -> Version {
        let Forced { width, checked, .. } = self.forced;
        // A stray address need not be near any argument.
        Version { tier, width, checked, registers: None, facts: Facts { narrow: facts.narrow && !checked, ..facts } }
    }

    /// Tells whether the candidate has now been earned. The one that was credited longest ago is forgotten.
    fn credit(&mut self, version: &Version, nanoseconds: u64) -> bool {
        let known = self.candidates.iter().position(|(candidate, _)| candidate == version);
        let (version, before) = known.map_or_else(|| (version.clone(), 0), |index| self.candidates.remove(index));
        let earned = before + nanoseconds >= EARNS_SPECIAL;
        if !earned {
            self.candidates.truncate(MOST_CANDIDATES - 1);
            self.candidates.insert(0, (version, before + nanoseconds));
        }
        earned
    }
}
