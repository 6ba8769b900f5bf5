//! Ties the GPU's time stamps to the host's clock.
//!
//! A batch runs after it was sent, and before its end was seen. The offset between the clocks stays as it is for as long
//! as it agrees with that, so that durations are exact, and else moves just far enough.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

/// When the GPU came to a point in a batch.
#[derive(Default)]
pub struct Stamp(AtomicU64);

impl Stamp {
    /// On the host's clock. None until the batch has been seen to end.
    pub fn time(&self) -> Option<u64> {
        Some(self.0.load(Ordering::Acquire)).filter(|&time| time > 0)
    }

    pub(super) fn set(&self, time: u64) {
        self.0.store(time.max(1), Ordering::Release);
    }
}

/// A count of the GPU's ticks, and the host's time then.
#[derive(Default)]
pub struct Clock(Option<(u64, u64)>);

/// How a GPU counts.
#[derive(Clone, Copy)]
pub struct Ticks {
    pub nanoseconds: f64,
    /// The count wraps around after these.
    pub bits: u32,
}

impl Ticks {
    fn between(self, earlier: u64, later: u64) -> i64 {
        let spare = u64::BITS - self.bits;
        let ticks = (later.wrapping_sub(earlier) << spare) as i64 >> spare;
        (ticks as f64 * self.nanoseconds).round() as i64
    }
}

impl Clock {
    /// Turns the stamps of one batch, in their order, into times that lie `within` what the host saw.
    pub fn convert(&mut self, ticks: Ticks, stamps: &mut [u64], within: RangeInclusive<u64>) {
        let (Some(&first), Some(&last)) = (stamps.first(), stamps.last()) else { return };
        let (sent, seen) = within.into_inner();
        let latest_start = seen.saturating_add_signed(-ticks.between(first, last)).max(sent);
        let continued = self.0.map(|(count, time)| time.saturating_add_signed(ticks.between(count, first)));
        let start = continued.unwrap_or(sent).clamp(sent, latest_start);
        self.0 = Some((first, start));
        for stamp in stamps {
            *stamp = start.saturating_add_signed(ticks.between(first, *stamp)).min(seen);
        }
    }
}

#[test]
fn times_keep_their_distances_and_stay_within_what_the_host_saw() {
    let mut clock = Clock::default();
    let mut convert = |mut stamps: [u64; 2], within| {
        clock.convert(Ticks { nanoseconds: 10.0, bits: 12 }, &mut stamps, within);
        stamps
    };
    assert_eq!(convert([4000, 4010], 1000..=2000), [1000, 1100]);
    // The count wraps around.
    assert_eq!(convert([4090, 4], 1500..=9000), [1900, 2000]);
    // The host's clock runs ahead, and then falls behind.
    assert_eq!(convert([14, 15], 2200..=9000), [2200, 2210]);
    assert_eq!(convert([114, 124], 2300..=2800), [2700, 2800]);
}
