//! Compares the driver's results with the host's, over many seeds and variants.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, mem, thread};

use crate::compare::{adopt, difference};
use crate::evaluate::Expected;
use crate::features::{Feature, Grammar};
use crate::random::Random;
use crate::report::Report;
use crate::tree::Kernel;
use crate::variant::Variant;
use crate::worker::{Setup, Worker};
use crate::{Case, evaluate, generate, shrink};

/// Seeds are shared out among the variants in batches of this many, so that a campaign that stops early has met all.
const BATCH: u64 = 1000;
/// Enough kernels to be worth starting a worker, and few enough for the jobs to end together.
const LONGEST_TASK: usize = 40;

pub struct Campaign {
    pub setup: Setup,
    pub seeds: Range<u64>,
    pub grammar: Grammar,
    pub variants: Vec<Variant>,
    /// How many of the variants run each kernel.
    pub runs_per_kernel: usize,
    pub jobs: usize,
    /// For each kernel that fails.
    pub shrinking_time: Duration,
    /// No kernel starts after this.
    pub deadline: Option<Instant>,
}

pub struct Failure {
    pub seed: u64,
    pub grammar: Grammar,
    pub variant: Variant,
    pub fault: Fault,
    pub kernel: Kernel,
}

#[derive(Debug)]
pub enum Fault {
    /// The first element that differs from the host's.
    Wrong(String),
    /// A build error, a crash or a hang.
    NoResult(String),
}

impl Fault {
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::NoResult(one), Self::NoResult(other)) => {
                one.split(['%', '\n']).next() == other.split(['%', '\n']).next()
            }
            _ => mem::discriminant(self) == mem::discriminant(other),
        }
    }
}

/// Runs kernels in one variant.
struct Tester<'a> {
    variant: &'a Variant,
    worker: Worker,
    opposite: Worker,
}

impl<'a> Tester<'a> {
    fn new(setup: &Setup, variant: &'a Variant) -> Self {
        Self { variant, worker: Worker::new(setup, variant), opposite: Worker::new(setup, &variant.opposite()) }
    }

    fn test(&mut self, kernel: &Kernel, mut expected: Expected) -> Result<(), Fault> {
        let launches = self.worker.run(kernel).map_err(Fault::NoResult)?;
        let mut judge = String::new();
        // Which denormals are flushed is the device's choice, but it must be the same in all versions.
        if kernel.flushes_denormals {
            judge = format!(", as with {}", self.variant.opposite());
            let others = self.opposite.run(kernel).map_err(|problem| Fault::NoResult(format!("{problem}{judge}")))?;
            adopt(&mut expected, &others[0]);
        }
        for (launch, found) in (1..).zip(&launches) {
            if let Some(text) = difference(kernel, &expected, found) {
                return Err(Fault::Wrong(format!("in launch {launch}, {text}{judge}")));
            }
        }
        Ok(())
    }
}

impl Campaign {
    /// Calls `progressed` now and then. It stops when `failed` returns false.
    pub fn run(&self, failed: impl Fn(Failure) -> bool + Sync, progressed: impl Fn(&Report) + Sync) -> Report {
        let batches = self.seeds.clone().step_by(BATCH as usize);
        let tasks =
            Mutex::new(batches.flat_map(|first| self.tasks(first..self.seeds.end.min(first.saturating_add(BATCH)))));
        let (report, is_stopped) = (Mutex::new(Report::new(&self.variants)), AtomicBool::new(false));
        let next_task = || tasks.lock().expect("no panic under the lock").next();
        let work = || {
            let mut kept: Option<Tester<'_>> = None;
            while let Some((variant, seeds)) = next_task() {
                let old = kept.take().filter(|tester| tester.variant == variant);
                let tester = kept.insert(old.unwrap_or_else(|| Tester::new(&self.setup, variant)));
                for seed in seeds {
                    if is_stopped.load(Ordering::Relaxed) || self.deadline.is_some_and(|end| Instant::now() >= end) {
                        return;
                    }
                    if self.try_seed(seed, tester, &report).is_some_and(|failure| !failed(failure)) {
                        is_stopped.store(true, Ordering::Relaxed);
                    }
                }
                progressed(&report.lock().expect("no panic under the lock"));
            }
        };
        thread::scope(|scope| (0..self.jobs).for_each(|_| drop(scope.spawn(work))));
        report.into_inner().expect("no panic under the lock")
    }

    /// Variants, each with some of the seeds that it runs.
    fn tasks(&self, seeds: Range<u64>) -> Vec<(&Variant, Vec<u64>)> {
        let runs = ((self.seeds.end - self.seeds.start) as usize).saturating_mul(self.runs_per_kernel);
        let length = (runs / (4 * self.jobs)).clamp(1, LONGEST_TASK);
        let mut by_variant = BTreeMap::<usize, Vec<u64>>::new();
        for seed in seeds {
            self.variants_for(seed).into_iter().for_each(|index| by_variant.entry(index).or_default().push(seed));
        }
        let cut = |(&index, seeds): (&usize, &Vec<u64>)| {
            seeds.chunks(length).map(|seeds| (&self.variants[index], seeds.to_vec())).collect::<Vec<_>>()
        };
        by_variant.iter().rev().flat_map(cut).collect()
    }

    fn variants_for(&self, seed: u64) -> Vec<usize> {
        let lots_for = |is_long| -> Vec<_> {
            self.variants.iter().enumerate().flat_map(|(index, variant)| vec![index; variant.weight(is_long)]).collect()
        };
        let mut lots = lots_for(self.grammar.choose(&mut Random::new(seed)).has(Feature::Long));
        if lots.is_empty() {
            lots = lots_for(false);
        }
        let mut random = Random::new(!seed);
        let draw = || random.pick_any(&lots).inspect(|drawn| lots.retain(|lot| lot != drawn));
        std::iter::from_fn(draw).take(self.runs_per_kernel).collect()
    }

    fn try_seed(&self, seed: u64, tester: &mut Tester<'_>, report: &Mutex<Report>) -> Option<Failure> {
        let (device, start) = (tester.variant.device(), Instant::now());
        let Case { mut kernel, features, expected } = generate(seed, device, self.grammar);
        let fault = tester.test(&kernel, expected).err();
        let fired = if fault.is_none() { tester.worker.optimizations() } else { Vec::new() };
        let mut report = report.lock().expect("no panic under the lock");
        report.add(seed, features, &fired, start.elapsed(), fault.is_some());
        drop(report);

        let (mut fault, enough) = (fault?, Instant::now() + self.shrinking_time);
        kernel = shrink(kernel, Some(self.deadline.map_or(enough, |end| end.min(enough))), |smaller| {
            let found = evaluate(smaller, device).ok().and_then(|expected| tester.test(smaller, expected).err());
            found.filter(|found| found.is_like(&fault)).map(|found| fault = found).is_some()
        });
        Some(Failure { seed, grammar: self.grammar, variant: tester.variant.clone(), fault, kernel })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "// kernelgen run --seed {} --count 1 {}", self.seed, self.variant.options())?;
        for (option, features) in [("with", self.grammar.with), ("without", self.grammar.without)] {
            if features.iter().next().is_some() {
                write!(f, " --{option} {features}")?;
            }
        }
        let (Fault::Wrong(text) | Fault::NoResult(text)) = &self.fault;
        write!(f, "\n// {}\n{}", text.trim_end().replace('\n', "\n// "), self.kernel)
    }
}
