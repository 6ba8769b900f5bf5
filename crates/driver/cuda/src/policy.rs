//! Decides which versions of a kernel are worth making.
//!
//! The first is made for the facts that seldom change. A kernel that keeps being launched earns one for all that its
//! launches have in common. The host does not see how long a launch takes, so it goes by their number and size.

use ferrocl_abi::code::{Facts, Tier, Version};
use ferrocl_jit::facts::LaunchFacts;
use ferrocl_os::clock;

/// Fewer do not show which arguments vary.
const LEAST_LAUNCHES: u32 = 3;
/// Any one of these is enough then.
const EARNING_LAUNCHES: u32 = 64;
const EARNING_ITEMS: u64 = 1 << 21;
const EARNING_NANOSECONDS: u64 = 100_000_000;
/// After this many versions, each is more general than all before it.
const INDEPENDENT_VERSIONS: u32 = 4;
const MOST_VERSIONS: u32 = 12;

#[derive(Default)]
pub struct Policy {
    /// What the launches on a quick version have had in common, since the last full one was made.
    common: Option<Facts>,
    since: u64,
    launches: u32,
    items: u64,
    quick_versions: u32,
    full_versions: u32,
}

fn all(facts: &LaunchFacts<'_>) -> Facts {
    Facts { aligned: facts.aligned(), short_sides: [None; 3], ..facts.all() }
}

impl Policy {
    /// The version to make for a launch that can use none of those at hand.
    pub fn needed(&mut self, facts: &LaunchFacts<'_>, tier: Tier) -> Version {
        if tier == Tier::Full {
            self.observe(facts);
            return self.take();
        }
        self.quick_versions += 1;
        if self.quick_versions > MOST_VERSIONS {
            return Version::default();
        }
        let facts =
            Facts { aligned: facts.aligned(), one_dimensional: facts.launch.range.dimensions == 1, ..facts.lasting() };
        Version { facts, ..Version::default() }
    }

    /// Notes a launch on a quick version, and tells whether a full one has been earned.
    pub fn observe(&mut self, facts: &LaunchFacts<'_>) -> bool {
        if self.launches == 0 {
            self.since = clock::now();
        }
        facts.weaken(self.common.get_or_insert_with(|| all(facts)));
        self.launches = self.launches.saturating_add(1);
        self.items = self.items.saturating_add(crate::grid::product(facts.launch.range.global));
        let busy = self.launches >= EARNING_LAUNCHES || self.items >= EARNING_ITEMS;
        let earned = self.launches >= LEAST_LAUNCHES && (busy || clock::now() - self.since >= EARNING_NANOSECONDS);
        earned && self.full_versions < MOST_VERSIONS
    }

    pub fn take(&mut self) -> Version {
        self.full_versions += 1;
        (self.launches, self.items) = (0, 0);
        let facts = if self.full_versions < INDEPENDENT_VERSIONS { self.common.take() } else { self.common.clone() };
        Version { facts: facts.unwrap_or_default(), tier: Tier::Full, ..Version::default() }
    }

    pub fn give_up(&mut self) {
        self.full_versions = MOST_VERSIONS;
    }
}
