//! What the JIT does alike on all GPUs. A launch's cost is an estimate, since the host does not see how long it takes,
//! and a full version is [autotuned](Step).

mod autotuner;
mod comparison;

pub use autotuner::{Autotuner, Step, Variant};
pub use comparison::Timer;
use ferrocl_os::settings;

use crate::facts::LaunchFacts;
use crate::policy::{Accounting, FULL_AFTER, Forced, Sample};

pub const ACCOUNTING: Accounting = Accounting {
    large_launch: None,
    is_crowded: false,
    orders_early: false,
    least_samples: 3,
    patience: Some(100_000_000),
    independent_versions: 4,
    most_optional: 16,
};

/// Either this many launches or this many work-items earn a full version.
const EARNING_LAUNCHES: u64 = 64;
const EARNING_ITEMS: u64 = 1 << 21;

/// What the JIT is charged for a launch, in nanoseconds.
pub fn estimated_cost(items: u64) -> u64 {
    (items.saturating_mul(FULL_AFTER).div_ceil(EARNING_ITEMS)).max(FULL_AFTER.div_ceil(EARNING_LAUNCHES))
}

/// A forced width is the autotuner's to apply, since not every launch allows it.
pub fn forced() -> Forced {
    Forced { tier: settings::forced_tier(), ..Forced::default() }
}

/// The launch with the facts that GPU code can use.
pub fn sample(launch: &LaunchFacts<'_>) -> Sample {
    let (mut sample, aligned) = (launch.sample(), launch.aligned());
    (sample.facts.aligned, sample.lasting.aligned) = (aligned, aligned);
    sample.facts.short_sides = [None; 3];
    sample.lasting.one_dimensional = sample.facts.one_dimensional;
    sample
}
