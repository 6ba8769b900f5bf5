//! Compares the times of two versions that take turns at the launches: the best so far, and a candidate.

use std::collections::VecDeque;

use ferrocl_device::Result;

/// Steady times end a comparison after the least turns if those took long enough, and else after a few more.
const LEAST_TURNS: usize = 6;
const SHORT_TURNS: usize = 64;
const MOST_TURNS: usize = 512;
const STEADY_SPREAD: f64 = 1.15;
const ENOUGH_NANOSECONDS: i64 = 3_000_000;

/// The Thue-Morse sequence. Its order is fair to both where launches slowly grow or repeat with a short period.
fn is_candidates_turn(turn: usize) -> bool {
    turn.count_ones() % 2 == 1
}

/// Times one launch on the GPU.
pub trait Timer: Send {
    /// None while the launch has not ended.
    fn nanoseconds(&self) -> Result<Option<i64>>;
}

pub struct Comparison<T> {
    /// The timer of each launch, and its work-items.
    running: VecDeque<(T, u64)>,
    results: Results,
}

impl<T: Timer> Comparison<T> {
    pub fn new() -> Self {
        Self { running: VecDeque::new(), results: Results::default() }
    }

    fn turns(&self) -> usize {
        self.results.0.len() + self.running.len()
    }

    pub fn needs_turns(&self) -> bool {
        self.turns() < MOST_TURNS
    }

    /// `start` is told whether it is the candidate's turn.
    pub fn take_turn(&mut self, items: u64, start: impl FnOnce(bool) -> Result<Option<T>>) -> Result<()> {
        let timer = start(is_candidates_turn(self.turns()))?;
        self.running.extend(timer.map(|timer| (timer, items)));
        Ok(())
    }

    /// The candidate's time over the best one's, once enough is known.
    pub fn outcome(&mut self) -> Result<Option<f64>> {
        while let Some((timer, items)) = self.running.front()
            && let Some(nanoseconds) = timer.nanoseconds()?
        {
            self.results.0.push((nanoseconds, *items));
            self.running.pop_front();
        }
        Ok(self.results.ratio())
    }

    /// Of the launches that have ended.
    pub fn mean_nanoseconds(&self) -> f64 {
        self.results.total_nanoseconds() as f64 / self.results.0.len() as f64
    }
}

/// The nanoseconds and work-items of each turn.
#[derive(Default)]
struct Results(Vec<(i64, u64)>);

impl Results {
    fn total_nanoseconds(&self) -> i64 {
        self.0.iter().map(|(nanoseconds, _)| nanoseconds).sum()
    }

    fn ratio(&self) -> Option<f64> {
        if self.0.len() < if self.total_nanoseconds() >= ENOUGH_NANOSECONDS { LEAST_TURNS } else { SHORT_TURNS } {
            return None;
        }
        let [candidate, best] = [true, false].map(|side| self.sorted_times(side));
        let median = |times: &[f64]| times[times.len() / 2];
        let is_steady = |times: &[f64]| times[times.len() * 2 / 3] <= times[times.len() / 6] * STEADY_SPREAD;
        if is_steady(&candidate) && is_steady(&best) {
            return Some(median(&candidate) / median(&best));
        }
        // The launches themselves differ, so either measure alone may be luck.
        let mean = |times: &[f64]| times.iter().sum::<f64>() / times.len() as f64;
        (self.0.len() >= MOST_TURNS).then(|| (median(&candidate) / median(&best)).max(mean(&candidate) / mean(&best)))
    }

    /// Per work-item.
    fn sorted_times(&self, of_candidate: bool) -> Vec<f64> {
        let own = self.0.iter().enumerate().filter(|(turn, _)| is_candidates_turn(*turn) == of_candidate);
        let mut times: Vec<_> = own.map(|(_, &(nanoseconds, items))| nanoseconds as f64 / items as f64).collect();
        times.sort_by(f64::total_cmp);
        times
    }
}

#[test]
fn a_comparison_is_judged_by_the_median_time_of_an_item() {
    let turn = |turn, nanoseconds| (if is_candidates_turn(turn) { nanoseconds } else { 2 * nanoseconds }, 100);
    let results = |turns, nanoseconds| Results((0..turns).map(|index| turn(index, nanoseconds)).collect());
    assert_eq!(results(SHORT_TURNS - 1, 1000).ratio(), None);
    assert_eq!(results(SHORT_TURNS, 1000).ratio(), Some(0.5));
    let mut long = results(2 * LEAST_TURNS, 1_000_000);
    long.0[1].0 *= 50;
    assert_eq!(long.ratio(), Some(0.5));
}

#[test]
fn launches_that_differ_do_not_make_a_winner_by_luck() {
    let results = |turns| Results((0..turns).map(|turn| ([9_000_000, 50_000, 20_000][turn % 3], 100)).collect());
    assert_eq!(results(LEAST_TURNS).ratio(), None);
    assert!(results(MOST_TURNS).ratio().unwrap() > 0.9);
}
