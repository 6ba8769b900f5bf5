//! Compares the times of two versions that take turns.

use std::collections::VecDeque;

use ferrocl_device::Result;

use crate::driver::{Current, Event};
use crate::stream::Work;

/// A race ends after the most turns, or after the least if it has taken this long.
const LEAST_TURNS: usize = 6;
const MOST_TURNS: usize = 64;
const ENOUGH_NANOSECONDS: i64 = 3_000_000;

/// This order is fair to both where launches slowly grow or repeat in a short cycle.
fn is_challengers_turn(turn: usize) -> bool {
    turn.count_ones() % 2 == 1
}

#[derive(Default)]
pub struct Race {
    /// The events around each launch, and its work-items.
    running: VecDeque<([Event; 2], u64)>,
    results: Results,
}

impl Race {
    fn turns(&self) -> usize {
        self.results.0.len() + self.running.len()
    }

    pub fn needs_turns(&self) -> bool {
        self.turns() < MOST_TURNS
    }

    /// Times `start`, which is told whether it is the challenger's turn.
    pub fn take_turn(&mut self, work: &Work<'_>, items: u64, start: impl FnOnce(bool) -> Result<()>) -> Result<()> {
        let before = work.queue.mark(work.current, true)?;
        start(is_challengers_turn(self.turns()))?;
        self.running.push_back(([before, work.queue.mark(work.current, true)?], items));
        Ok(())
    }

    /// The challenger's median time over the champion's, once enough is known.
    pub fn outcome(&mut self, current: &Current) -> Result<Option<f64>> {
        while let Some(([before, after], items)) = self.running.front()
            && after.is_reached(current)?
        {
            self.results.0.push((after.nanoseconds_since(current, before)?, *items));
            self.running.pop_front();
        }
        Ok(self.results.ratio())
    }
}

/// The nanoseconds and work-items of each turn.
#[derive(Default)]
struct Results(Vec<(i64, u64)>);

impl Results {
    fn ratio(&self) -> Option<f64> {
        let total: i64 = self.0.iter().map(|(nanoseconds, _)| nanoseconds).sum();
        let median = |side| {
            let own = self.0.iter().enumerate().filter(|(turn, _)| is_challengers_turn(*turn) == side);
            let mut times: Vec<_> = own.map(|(_, &(nanoseconds, items))| nanoseconds as f64 / items as f64).collect();
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        };
        let enough = self.0.len() >= if total >= ENOUGH_NANOSECONDS { LEAST_TURNS } else { MOST_TURNS };
        enough.then(|| median(true) / median(false))
    }
}

#[test]
fn a_race_is_judged_by_the_median_time_of_an_item() {
    let turn = |turn, nanoseconds| (if is_challengers_turn(turn) { nanoseconds } else { 2 * nanoseconds }, 100);
    let race = |turns, nanoseconds| Results((0..turns).map(|index| turn(index, nanoseconds)).collect());
    assert_eq!(race(MOST_TURNS - 1, 1000).ratio(), None);
    assert_eq!(race(MOST_TURNS, 1000).ratio(), Some(0.5));
    let mut long = race(LEAST_TURNS, 1_000_000);
    long.0[1].0 *= 50;
    assert_eq!(long.ratio(), Some(0.5));
}
