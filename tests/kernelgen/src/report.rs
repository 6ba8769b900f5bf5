//! What a campaign has covered.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::time::Duration;

use clap::ValueEnum;
use ferrocl_abi::optimization::Optimization;

use crate::features::{Feature, Features};
use crate::variant::Variant;

#[derive(Debug, Default)]
pub struct Report {
    seeds: HashSet<u64>,
    pub runs: usize,
    pub failures: usize,
    /// The runs whose kernel had each feature.
    features: BTreeMap<Feature, usize>,
    /// For each optimization that the device has, the runs whose version had it.
    optimizations: Vec<(Optimization, usize)>,
    /// The longest run, and its seed.
    slowest: (Duration, u64),
}

impl Report {
    pub(crate) fn new(variants: &[Variant]) -> Self {
        let is_offered = |optimization: &&Optimization| variants.iter().any(|it| optimization.is_for(&it.target()));
        Self {
            optimizations: Optimization::ALL.iter().filter(is_offered).map(|&it| (it, 0)).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn add(
        &mut self,
        seed: u64,
        features: Features,
        fired: &[Optimization],
        time: Duration,
        has_failed: bool,
    ) {
        self.seeds.insert(seed);
        self.runs += 1;
        self.failures += usize::from(has_failed);
        features.iter().for_each(|feature| *self.features.entry(feature).or_default() += 1);
        for (optimization, runs) in &mut self.optimizations {
            *runs += usize::from(fired.contains(optimization));
        }
        self.slowest = self.slowest.max((time, seed));
    }

    pub fn runs_with(&self, feature: Feature) -> usize {
        self.features.get(&feature).copied().unwrap_or(0)
    }

    pub fn never_fired(&self) -> Vec<Optimization> {
        self.optimizations.iter().filter(|(_, runs)| *runs == 0).map(|&(optimization, _)| optimization).collect()
    }

    pub fn summary(&self) -> String {
        format!("{} kernels, {} runs, {} failures", self.seeds.len(), self.runs, self.failures)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Runs with each feature:")?;
        for &feature in Feature::value_variants() {
            writeln!(f, "{:8} {feature}", self.runs_with(feature))?;
        }
        writeln!(f, "Runs in which each optimization fired:")?;
        for (optimization, runs) in &self.optimizations {
            writeln!(f, "{runs:8} {}", optimization.name())?;
        }
        let missed: Vec<_> = self.never_fired().into_iter().map(Optimization::name).collect();
        if !missed.is_empty() {
            writeln!(f, "These never fired: {}.", missed.join(", "))?;
        }
        writeln!(f, "The slowest run took {:.1} s, for seed {}.", self.slowest.0.as_secs_f64(), self.slowest.1)?;
        f.write_str(&self.summary())
    }
}
