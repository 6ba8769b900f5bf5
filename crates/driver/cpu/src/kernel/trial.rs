//! Finds which of a version's two forms is faster on the program's real data, by timing both now and then.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// The verdict rests on the time of about this many long samples.
const SAMPLES: u32 = 12;
/// Samples are apart by at most this multiple of their length.
const PAUSE: u64 = 300;
/// A sample whose ratio is beyond this was more likely interrupted.
const LARGEST_RATIO: f32 = 4.0;
const MARGIN: f32 = 0.95;
/// How much of the longest sample is remembered after each further one.
const MEMORY: f32 = 0.99;

pub struct Trial {
    start: Instant,
    /// Whether the form that runs one work-item at a time leads.
    is_alone: AtomicBool,
    /// In nanoseconds from the start.
    next_sample: AtomicU64,
    score: Mutex<Score>,
    /// From a launch that gave a thread only one tile.
    unpaired: Mutex<Half>,
}

#[derive(Default)]
struct Score {
    samples: u32,
    /// The mean time of the other form, over that of the leader.
    ratio: f32,
    /// The nanoseconds that the ratio stands for, and those of the longest recent sample.
    weight: f32,
    longest: f32,
}

/// A form, and the nanoseconds that it took for each tile. One thread keeps this until it has timed the other too.
pub type Half = Option<(bool, f32)>;

impl Trial {
    pub fn new(is_alone: bool) -> Self {
        let (next_sample, score, unpaired) = Default::default();
        Self { start: Instant::now(), is_alone: is_alone.into(), next_sample, score, unpaired }
    }

    fn now(&self) -> u64 {
        self.start.elapsed().as_nanos() as u64
    }

    /// Runs all the tiles once, in either form.
    pub fn run(&self, mut tiles: Range<u64>, half: &mut Half, mut call: impl FnMut(bool, Range<u64>)) {
        let slice = (tiles.end - tiles.start).div_ceil(4);
        while !tiles.is_empty() {
            let (before, is_alone) = (self.now(), self.is_alone.load(Relaxed));
            if half.is_none() && before < self.next_sample.load(Relaxed) {
                return call(is_alone, tiles);
            }
            // Either may go first, since the second finds the cache warmer.
            let form = half.map_or(before.count_ones() % 2 == 0, |(first, _)| !first);
            let count = slice.min(tiles.end - tiles.start);
            call(form, tiles.start..tiles.start + count);
            tiles.start += count;
            let after = self.now();
            let time = (after - before).max(1) as f32 / count as f32;
            match half.take() {
                None => *half = Some((form, time)),
                Some((_, other)) => {
                    let pause =
                        self.record(if form { [time, other] } else { [other, time] }.map(|time| time * count as f32));
                    self.next_sample.store(after + (pause as f32 * (time + other)) as u64 * count, Relaxed);
                }
            }
        }
    }

    /// Runs a thread's only tiles of a launch, so that a sample has to span two launches.
    pub fn run_few(&self, tiles: Range<u64>, mut call: impl FnMut(bool, Range<u64>)) {
        match self.unpaired.try_lock() {
            Ok(mut half) => self.run(tiles, &mut half, call),
            Err(_) => call(self.is_alone.load(Relaxed), tiles),
        }
    }

    /// Takes the times of both forms, and gives the length of the next pause. Long samples count for more, since
    /// launches with little to do may favour the form that loses where the time goes.
    fn record(&self, [alone, together]: [f32; 2]) -> u64 {
        let Ok(mut score) = self.score.try_lock() else { return PAUSE };
        let is_alone = self.is_alone.load(Relaxed);
        let (leader, other) = if is_alone { (alone, together) } else { (together, alone) };
        let (leader, other) = (leader.min(LARGEST_RATIO * other), other.min(LARGEST_RATIO * leader));
        score.samples = score.samples.saturating_add(1);
        score.longest = leader.max(MEMORY * score.longest);
        score.weight = (score.weight + leader).min(SAMPLES as f32 * score.longest);
        score.ratio += (other - score.ratio * leader) / score.weight;
        if score.samples >= SAMPLES / 2 && score.ratio < MARGIN {
            self.is_alone.store(!is_alone, Relaxed);
            score.ratio = score.ratio.recip().min(LARGEST_RATIO);
        }
        // The clearer the lead, the more a sample costs, and the less it is needed.
        let evidence = (score.samples as f32 * (score.ratio - MARGIN)).max(0.0);
        ((evidence * (3.0 + evidence)) as u64).min(PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_faster_form_takes_the_lead_and_an_interruption_does_not() {
        let trial = Trial::new(false);
        for ratio in [0.4; 8].into_iter().chain([1000.0]) {
            trial.record([ratio, 1.0]);
        }
        assert!(trial.is_alone.load(Relaxed));
        for ratio in [3.0; 30] {
            trial.record([ratio, 1.0]);
        }
        assert!(!trial.is_alone.load(Relaxed));
    }

    #[test]
    fn many_short_samples_do_not_outweigh_a_few_long_ones() {
        let trial = Trial::new(true);
        for _ in 0..20 {
            trial.record([1000.0, 2000.0]);
            for _ in 0..30 {
                trial.record([4.0, 1.0]);
                assert!(trial.is_alone.load(Relaxed));
            }
        }
    }

    #[test]
    fn launches_of_one_tile_still_give_samples() {
        let (trial, mut forms) = (Trial::new(true), Vec::new());
        (0..2).for_each(|_| trial.run_few(0..1, |is_alone, _| forms.push(is_alone)));
        assert_ne!(forms[0], forms[1]);
        assert_eq!(trial.score.lock().unwrap().samples, 1);
    }

    #[test]
    fn each_tile_runs_once() {
        let (trial, mut half, mut seen) = (Trial::new(true), None, Vec::new());
        for turn in [0..1, 1..2, 2..9, 9..200, 200..203] {
            trial.run(turn, &mut half, |_, tiles| seen.extend(tiles));
        }
        assert_eq!(seen, (0..203).collect::<Vec<_>>());
    }
}
