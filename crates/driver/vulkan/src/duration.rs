//! How long a kernel's launches take, and so where one must be split.
//!
//! A driver resets a GPU that one submission keeps busy for about two seconds, and a desktop on that GPU stands still
//! meanwhile. So a long launch goes out in several submissions of whole work-groups. Time stamps around some launches
//! tell how long a *wave* takes: as many work-items as the GPU runs at once, which is the least that is worth sending.

use std::sync::Arc;

use ferrocl_device::Result;
use ferrocl_jit::gpu::Timer;

use crate::stream::Stamp;

pub const ITEMS_PER_COMPUTE_UNIT: u64 = 2048;
/// In nanoseconds. It leaves room for a launch that takes forty times as long as the one that was timed.
const SUBMISSION: u64 = 50_000_000;
/// Until a launch has been timed, each goes out in up to so many parts of at least so many waves, and each part counts
/// as so long.
const UNKNOWN_PARTS: u64 = 16;
const UNKNOWN_WAVES: u64 = 4;
const UNKNOWN_TIME: u64 = 5_000_000;
/// Another launch is timed after so many, or after so much work.
const LAUNCHES_BETWEEN_SAMPLES: u64 = 64;
const TIME_BETWEEN_SAMPLES: u64 = 10_000_000;

#[derive(Clone)]
pub struct Stamps {
    pub start: Arc<Stamp>,
    pub end: Arc<Stamp>,
}

impl Stamps {
    fn elapsed(&self) -> Option<u64> {
        Some(self.end.time()?.saturating_sub(self.start.time()?))
    }
}

impl Timer for Stamps {
    fn nanoseconds(&self) -> Result<Option<i64>> {
        Ok(self.elapsed().map(|nanoseconds| nanoseconds as i64))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub waves_per_submission: u64,
    /// The nanoseconds that one submission is expected to take.
    pub expected: u64,
    pub is_timed: bool,
}

/// What is known of one kernel.
#[derive(Default)]
pub struct Durations {
    per_wave: Option<u64>,
    /// The launch that is being timed, and its waves.
    sample: Option<(Stamps, u64)>,
    launches_since: u64,
    time_since: u64,
}

impl Durations {
    /// None until a launch has been timed.
    pub fn expected(&mut self, waves: u64) -> Option<u64> {
        if let Some((stamps, sampled_waves)) = &self.sample
            && let Some(elapsed) = stamps.elapsed()
        {
            self.learn(elapsed / sampled_waves);
            self.sample = None;
        }
        self.per_wave.map(|per_wave| per_wave.saturating_mul(waves))
    }

    /// A longer time counts at once. A shorter one may come of a launch that had little to do.
    fn learn(&mut self, per_wave: u64) {
        self.per_wave = Some(per_wave.max(self.per_wave.unwrap_or(0) / 2).max(1));
    }

    pub fn plan(&mut self, waves: u64) -> Plan {
        let Some(expected) = self.expected(waves) else {
            let waves_per_submission = waves.div_ceil(UNKNOWN_PARTS).max(UNKNOWN_WAVES);
            return Plan { waves_per_submission, expected: UNKNOWN_TIME, is_timed: self.is_sample_due(true) };
        };
        let parts = expected.div_ceil(SUBMISSION);
        self.time_since = self.time_since.saturating_add(expected);
        let is_timed = self.is_sample_due(self.time_since >= TIME_BETWEEN_SAMPLES);
        Plan { waves_per_submission: waves.div_ceil(parts), expected: expected / parts.min(waves), is_timed }
    }

    /// A sample whose batch could not be sent never ends, so an old one is given up if a sample is needed.
    fn is_sample_due(&mut self, is_needed: bool) -> bool {
        const PATIENCE: u64 = 256 * LAUNCHES_BETWEEN_SAMPLES;
        self.launches_since += 1;
        match self.sample {
            Some(_) => self.launches_since >= PATIENCE,
            None => is_needed || self.launches_since >= LAUNCHES_BETWEEN_SAMPLES,
        }
    }

    pub fn add_sample(&mut self, stamps: Stamps, waves: u64) {
        *self = Self { per_wave: self.per_wave, sample: Some((stamps, waves)), ..Self::default() };
    }
}

#[test]
fn only_a_long_or_unknown_launch_is_split() {
    let mut durations = Durations::default();
    assert_eq!(durations.plan(3), Plan { waves_per_submission: 4, expected: UNKNOWN_TIME, is_timed: true });
    assert_eq!(durations.plan(1600).waves_per_submission, 100);

    durations.learn(1_000_000);
    assert_eq!(durations.plan(2), Plan { waves_per_submission: 2, expected: 2_000_000, is_timed: false });
    assert_eq!(durations.plan(1600), Plan { waves_per_submission: 50, expected: SUBMISSION, is_timed: true });

    durations.learn(1_000_000_000);
    assert_eq!(durations.plan(5).waves_per_submission, 1);
    durations.learn(10);
    assert_eq!(durations.expected(1), Some(500_000_000));
}
