//! Online autotuning between the vector form and the scalar form of a kernel.
//!
//! Where work-items diverge, only the program's real data tell which form is faster. Both give the same results, so
//! now and then a thread runs a few tiles in each and times them. The faster form *leads*, and runs all other tiles.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use ferrocl_abi::code::Form;

/// The verdict rests on the time of about this many long samples.
const SAMPLES: u32 = 12;
/// Samples are apart by at most this multiple of their length.
const PAUSE: u64 = 300;
/// A sample has at most one tile for each so many that have run, since the other form may be many times as slow.
const TILES_PER_SAMPLED_TILE: u64 = 64;
/// The same while it is known to take this multiple of the leader's time, or more.
const TILES_PER_SLOW_TILE: u64 = 400;
const SLOW_RATIO: f32 = 3.0;
/// Beyond this count the threads need not share it.
const MANY_TILES: u64 = 1 << 14;
/// A sample whose ratio is beyond this was more likely interrupted.
const LARGEST_RATIO: f32 = 4.0;
const MARGIN: f32 = 0.95;
/// How much of the longest sample is remembered after each further one.
const MEMORY: f32 = 0.99;

pub struct Autotuner {
    start: Instant,
    scalar_leads: AtomicBool,
    /// In nanoseconds from the start.
    next_sample: AtomicU64,
    tiles_run: AtomicU64,
    other_is_slow: AtomicBool,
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
pub type Half = Option<(Form, f32)>;

impl Autotuner {
    pub fn new(first: Form) -> Self {
        let (next_sample, tiles_run, other_is_slow, score, unpaired) = Default::default();
        let scalar_leads = (first == Form::Scalar).into();
        Self { start: Instant::now(), scalar_leads, next_sample, tiles_run, other_is_slow, score, unpaired }
    }

    fn leader(&self) -> Form {
        if self.scalar_leads.load(Relaxed) { Form::Scalar } else { Form::Vector }
    }

    fn now(&self) -> u64 {
        self.start.elapsed().as_nanos() as u64
    }

    /// Runs all the tiles once, in either form.
    pub fn run(&self, mut tiles: Range<u64>, half: &mut Half, mut call: impl FnMut(Form, Range<u64>)) {
        let mut call = |form, tiles: Range<u64>| {
            if self.tiles_run.load(Relaxed) < MANY_TILES {
                self.tiles_run.fetch_add(tiles.end - tiles.start, Relaxed);
            }
            call(form, tiles);
        };
        let quarter = (tiles.end - tiles.start).div_ceil(4);
        while !tiles.is_empty() {
            let before = self.now();
            if half.is_none() && before < self.next_sample.load(Relaxed) {
                return call(self.leader(), tiles);
            }
            let share = if self.other_is_slow.load(Relaxed) { TILES_PER_SLOW_TILE } else { TILES_PER_SAMPLED_TILE };
            let slice = quarter.min(self.tiles_run.load(Relaxed) / share);
            if slice == 0 {
                let end = tiles.end.min(tiles.start + TILES_PER_SAMPLED_TILE);
                call(self.leader(), tiles.start..end);
                tiles.start = end;
                continue;
            }
            // Either may go first, since the second finds the cache warmer.
            let form = match *half {
                Some((first, _)) => first.other(),
                None if before.count_ones().is_multiple_of(2) => Form::Scalar,
                None => Form::Vector,
            };
            let count = slice.min(tiles.end - tiles.start);
            call(form, tiles.start..tiles.start + count);
            tiles.start += count;
            let after = self.now();
            let time = (after - before).max(1) as f32 / count as f32;
            match half.take() {
                None => *half = Some((form, time)),
                Some((_, other)) => {
                    let times = if form == Form::Scalar { [time, other] } else { [other, time] };
                    let pause = self.record(times.map(|time| time * count as f32));
                    self.next_sample.store(after + (pause as f32 * (time + other)) as u64 * count, Relaxed);
                }
            }
        }
    }

    /// Runs a thread's only tiles of a launch, so that a sample has to span two launches.
    pub fn run_few(&self, tiles: Range<u64>, mut call: impl FnMut(Form, Range<u64>)) {
        match self.unpaired.try_lock() {
            Ok(mut half) => self.run(tiles, &mut half, call),
            Err(_) => call(self.leader(), tiles),
        }
    }

    /// Takes the times of both forms, and gives the length of the next pause. Long samples count for more, since
    /// launches with little to do may favour the form that loses where the time goes.
    fn record(&self, [scalar, vector]: [f32; 2]) -> u64 {
        let Ok(mut score) = self.score.try_lock() else { return PAUSE };
        let scalar_leads = self.scalar_leads.load(Relaxed);
        let (leader, other) = if scalar_leads { (scalar, vector) } else { (vector, scalar) };
        let (leader, other) = (leader.min(LARGEST_RATIO * other), other.min(LARGEST_RATIO * leader));
        score.samples = score.samples.saturating_add(1);
        score.longest = leader.max(MEMORY * score.longest);
        score.weight = (score.weight + leader).min(SAMPLES as f32 * score.longest);
        score.ratio += (other - score.ratio * leader) / score.weight;
        if score.samples >= SAMPLES / 2 && score.ratio < MARGIN {
            self.scalar_leads.store(!scalar_leads, Relaxed);
            score.ratio = score.ratio.recip().min(LARGEST_RATIO);
        }
        self.other_is_slow.store(score.ratio >= SLOW_RATIO, Relaxed);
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
        let autotuner = Autotuner::new(Form::Vector);
        for ratio in [0.4; 8].into_iter().chain([1000.0]) {
            autotuner.record([ratio, 1.0]);
        }
        assert_eq!(autotuner.leader(), Form::Scalar);
        for ratio in [3.0; 30] {
            autotuner.record([ratio, 1.0]);
        }
        assert_eq!(autotuner.leader(), Form::Vector);
    }

    #[test]
    fn many_short_samples_do_not_outweigh_a_few_long_ones() {
        let autotuner = Autotuner::new(Form::Scalar);
        for _ in 0..20 {
            autotuner.record([1000.0, 2000.0]);
            for _ in 0..30 {
                autotuner.record([4.0, 1.0]);
                assert_eq!(autotuner.leader(), Form::Scalar);
            }
        }
    }

    #[test]
    fn launches_of_one_tile_give_samples_once_a_sample_is_a_small_share() {
        let (autotuner, mut forms) = (Autotuner::new(Form::Scalar), Vec::new());
        for _ in 0..TILES_PER_SAMPLED_TILE + 2 {
            autotuner.run_few(0..1, |form, _| forms.push(form));
        }
        let (before, sample) = forms.split_at(TILES_PER_SAMPLED_TILE as usize);
        assert!(before.iter().all(|&form| form == Form::Scalar));
        assert_ne!(sample[0], sample[1]);
        assert_eq!(autotuner.score.lock().unwrap().samples, 1);
    }

    #[test]
    fn each_tile_runs_once() {
        let (autotuner, mut half, mut seen) = (Autotuner::new(Form::Scalar), None, Vec::new());
        for chunk in [0..1, 1..2, 2..9, 9..200, 200..203] {
            autotuner.run(chunk, &mut half, |_, tiles| seen.extend(tiles));
        }
        assert_eq!(seen, (0..203).collect::<Vec<_>>());
    }
}
