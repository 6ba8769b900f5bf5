//! Online autotuning of a full version, by timing the program's own launches.
//!
//! The search is greedy over four knobs: the factor of thread coarsening, the registers that a thread may use at the
//! cost of occupancy, whether arguments are constants, and whether a launch may start early. All variants give the same
//! results, so the best so far and a candidate that differs from it in one knob simply take turns at the launches. The
//! outcome is kept in the cache.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ferrocl_abi::code::{Facts, GpuNeeds, Tier, Version};
use ferrocl_abi::program::ArgumentKind;
use ferrocl_device::{ALIGNMENT, Description, Launch, Result, grid};
use ferrocl_os::process::lock;
use ferrocl_os::settings;
use serde::Serialize;

use super::comparison::{Comparison, Timer};
use crate::compiler::{Generator, Urgency, cache};
use crate::versions::{Loader, make_in_background};

const THREADS_PER_MULTIPROCESSOR: u64 = 2048;
/// Smaller launches are too short for any knob but an early start.
const LEAST_ITEMS: u64 = 1 << 15;
/// So many candidates are compiled side by side, in the hope that the earlier ones lose.
const LOOKAHEAD: usize = 3;
const WINNING_RATIO: f64 = 0.98;
/// What an early start saves before a launch. That is a good part of a small one, but is not in its time.
const LAUNCH_GAP_NANOSECONDS: f64 = 2000.0;

#[derive(Clone, Copy, Debug, Serialize)]
enum Change {
    /// The work-items of each thread.
    Coarsening(u32),
    Registers(u32),
    /// Constant arguments can lead the compiler astray.
    NoConstants,
    EarlyLaunch,
}

/// In the order in which they are tried.
const CHANGES: [Change; 7] = {
    use Change::*;
    [EarlyLaunch, Coarsening(4), Coarsening(2), Registers(64), Coarsening(8), Registers(128), NoConstants]
};

/// A version as a GPU runs it.
pub trait Variant: Send + Sync + Sized + 'static {
    type Timer: Timer;

    /// Whether the GPU's compiler heeds [`Version::registers`].
    const TAKES_REGISTERS: bool;

    fn version(&self) -> &Version;

    fn needs(&self) -> &GpuNeeds;

    fn autotuner(&self) -> &Mutex<Autotuner<Self>>;
}

/// The search among the variants of one full version, the *baseline*.
pub struct Autotuner<V: Variant> {
    /// Whether each change has been tried, once the cache has been read.
    tried: Option<[bool; CHANGES.len()]>,
    /// None while the baseline is the fastest.
    best: Option<Arc<V>>,
    candidate: Candidate<V>,
    /// The variants that have been asked for, each with its code once that has come. The losers stay too, since
    /// launches of them may still be under way.
    ordered: HashMap<Version, Option<Result<Arc<V>>>>,
}

enum Candidate<V: Variant> {
    Absent,
    Compiling { change: usize, version: Version },
    Timed { change: usize, code: Arc<V>, comparison: Comparison<V::Timer> },
}

/// The launch at which the search goes on.
pub struct Step<'a, L: Loader> {
    pub device: &'a Description,
    pub generator: &'a Arc<Generator>,
    pub loader: L,
    /// The version that the JIT has chosen.
    pub baseline: &'a L::Native,
    pub launch: &'a Launch<'a>,
}

impl<V: Variant, L: Loader<Native = Arc<V>>> Step<'_, L> {
    /// Calls `start` with the baseline or with one of its variants. It returns a timer if it is told to, which happens
    /// only if it `can_time`.
    pub fn run(&self, can_time: bool, start: impl FnOnce(&V, bool) -> Result<Option<V::Timer>>) -> Result<()> {
        let (baseline, items) = (self.baseline, grid::product(self.launch.range.global));
        let has_knobs = items >= LEAST_ITEMS || self.may_gain_from_early_launch() || settings::forced_width().is_some();
        if baseline.version().tier != Tier::Full || !has_knobs {
            return start(baseline, false).map(drop);
        }
        let mut autotuner = lock(baseline.autotuner());
        if autotuner.tried.is_none() {
            self.recall(&mut autotuner);
        }
        if can_time && settings::forced_width().is_none() && settings::forced_tier().is_none() {
            self.judge_candidate(&mut autotuner)?;
            self.compile_next_candidate(&mut autotuner);
        }
        let Autotuner { best, candidate, .. } = &mut *autotuner;
        let best = best.as_ref().filter(|code| self.admits(code)).unwrap_or(baseline);
        match candidate {
            Candidate::Timed { code, comparison, .. } if can_time && comparison.needs_turns() && self.admits(code) => {
                comparison.take_turn(items, |is_candidates| start(if is_candidates { code } else { best }, true))
            }
            _ => start(best, false).map(drop),
        }
    }

    fn resident_threads(&self) -> u64 {
        THREADS_PER_MULTIPROCESSOR * u64::from(self.device.compute_units)
    }

    fn may_gain_from_early_launch(&self) -> bool {
        let is_one_wave = grid::product(self.launch.range.global) <= self.resident_threads();
        is_one_wave && self.baseline.needs().could_launch_early
    }

    /// Whether the launch can run with threads coarsened by this factor, and still fills the GPU.
    fn can_coarsen(&self, factor: u32) -> bool {
        let (range, factor, facts) = (&self.launch.range, u64::from(factor), &self.baseline.version().facts);
        let local_bytes = [self.generator.kernel().local_bytes, self.launch.local_bytes];
        let local_bytes: u64 = local_bytes.map(|bytes| bytes.next_multiple_of(ALIGNMENT)).iter().sum();
        let has_equal_groups = facts.local_size.is_some() || self.baseline.needs().free_tiling;
        let is_possible = has_equal_groups && local_bytes * factor <= self.device.limits.local_memory_bytes;
        let groups = range.global[facts.coarsened_axis()].div_ceil(range.local[facts.coarsened_axis()]);
        let wastes_little = groups.next_multiple_of(factor) * 7 <= groups * 8;
        let fills = grid::product(range.global) / factor >= self.resident_threads() && wastes_little;
        is_possible && (fills || settings::forced_width().is_some())
    }

    fn admits(&self, code: &Arc<V>) -> bool {
        code.version().width.is_none_or(|factor| self.can_coarsen(factor)) && self.loader.admits(code)
    }

    /// None if the change makes no sense now. The largest factors and budgets follow only on a win of the next smaller.
    fn changed(&self, best: &Version, change: Change) -> Option<Version> {
        let is_constant =
            |&(index, _): &(u32, _)| self.generator.kernel().arguments[index as usize].kind != ArgumentKind::Sampler;
        match change {
            Change::EarlyLaunch if self.may_gain_from_early_launch() => {
                Some(Version { prefers_early_launch: true, ..best.clone() })
            }
            _ if grid::product(self.launch.range.global) < LEAST_ITEMS => None,
            Change::Coarsening(factor)
                if (factor <= 4 || best.width == Some(factor / 2)) && self.can_coarsen(factor) =>
            {
                Some(Version { width: Some(factor), ..best.clone() })
            }
            Change::Registers(count)
                if V::TAKES_REGISTERS
                    && best.facts.local_size.is_some()
                    && self.baseline.needs().register_limit.is_none()
                    && (count <= 64 || best.registers.is_some()) =>
            {
                Some(Version { registers: Some(count), ..best.clone() })
            }
            Change::NoConstants if best.width.is_none() && best.facts.values.iter().any(is_constant) => {
                let values = best.facts.values.iter().filter(|value| !is_constant(value)).cloned().collect();
                Some(Version { facts: Facts { values, ..best.facts.clone() }, ..best.clone() })
            }
            _ => None,
        }
    }

    /// Starts from what the settings force, or else from where earlier processes got to.
    fn recall(&self, autotuner: &mut Autotuner<V>) {
        let (winner, tried) = match settings::forced_width() {
            Some(factor) => {
                let version = Version { width: Some(factor), ..self.baseline.version().clone() };
                ((factor > 1 && self.can_coarsen(factor)).then_some(version), Default::default())
            }
            None => cache::load(self.outcome_key()).unwrap_or_default(),
        };
        let make = |version: Version| {
            let code = self.generator.generate(&version, Urgency::Awaited).ok()?;
            self.loader.load(self.generator, &version, code).ok()
        };
        (autotuner.best, autotuner.tried) = (winner.and_then(make), Some(tried));
        autotuner.ordered.extend(autotuner.best.clone().map(|code| (code.version().clone(), Some(Ok(code)))));
    }

    fn judge_candidate(&self, autotuner: &mut Autotuner<V>) -> Result<()> {
        let Candidate::Timed { change, ref code, ref mut comparison } = autotuner.candidate else { return Ok(()) };
        if let Some(ratio) = comparison.outcome()? {
            let name = &self.generator.kernel().name;
            settings::log(format_args!("{name} takes {ratio:.2} of its best time with {:?}", CHANGES[change]));
            let winning_ratio = match CHANGES[change] {
                Change::EarlyLaunch => 1.0 + LAUNCH_GAP_NANOSECONDS / comparison.mean_nanoseconds(),
                _ => WINNING_RATIO,
            };
            if ratio < winning_ratio {
                autotuner.best = Some(code.clone());
            }
            autotuner.conclude(self.outcome_key(), change);
        }
        Ok(())
    }

    fn compile_next_candidate(&self, autotuner: &mut Autotuner<V>) {
        let (Candidate::Absent, Some(tried)) = (&autotuner.candidate, autotuner.tried) else { return };
        let best = autotuner.best.as_ref().unwrap_or(self.baseline).version();
        let untried = (0..CHANGES.len()).filter(|&change| !tried[change]);
        let variants = untried.filter_map(|change| Some((change, self.changed(best, CHANGES[change])?)));
        let next: Vec<_> = variants.take(LOOKAHEAD).collect();
        for (_, version) in &next {
            self.order(autotuner, version);
        }
        if let Some((change, version)) = next.into_iter().next() {
            autotuner.candidate = Candidate::Compiling { change, version };
            autotuner.start_timing(self.outcome_key());
        }
    }

    fn order(&self, autotuner: &mut Autotuner<V>, version: &Version) {
        if autotuner.ordered.contains_key(version) {
            return;
        }
        autotuner.ordered.insert(version.clone(), None);
        let (baseline, key, own) = (Arc::downgrade(self.baseline), self.outcome_key(), version.clone());
        make_in_background(self.loader, self.generator, version.clone(), move |made| {
            if let Some(baseline) = baseline.upgrade() {
                lock(baseline.autotuner()).receive(key, own, made);
            }
        });
    }

    fn outcome_key(&self) -> cache::Key {
        self.generator.key(&("autotuning", CHANGES, self.baseline.version(), &self.device.name))
    }
}

impl<V: Variant> Default for Autotuner<V> {
    fn default() -> Self {
        Self { tried: None, best: None, candidate: Candidate::Absent, ordered: HashMap::new() }
    }
}

impl<V: Variant> Autotuner<V> {
    /// Whether a variant is being made or timed.
    pub fn is_searching(&self) -> bool {
        !matches!(self.candidate, Candidate::Absent)
    }

    /// `made` is None if the program was done with the device. The variant may then be ordered again.
    fn receive(&mut self, key: cache::Key, version: Version, made: Option<Result<Arc<V>>>) {
        self.ordered.remove(&version);
        if made.is_some() {
            self.ordered.insert(version, made);
            self.start_timing(key);
        } else if matches!(&self.candidate, Candidate::Compiling { version: awaited, .. } if *awaited == version) {
            self.candidate = Candidate::Absent;
        }
    }

    /// Does nothing until the candidate's code has come.
    fn start_timing(&mut self, key: cache::Key) {
        let Candidate::Compiling { change, ref version } = self.candidate else { return };
        match self.ordered.get(version).cloned().flatten() {
            None => {}
            Some(Ok(code)) => self.candidate = Candidate::Timed { change, code, comparison: Comparison::new() },
            Some(Err(cause)) => {
                settings::log(format_args!("{}", cause.to_string().trim_end()));
                self.conclude(key, change);
            }
        }
    }

    fn conclude(&mut self, key: cache::Key, change: usize) {
        self.candidate = Candidate::Absent;
        let tried = self.tried.get_or_insert_default();
        tried[change] = true;
        cache::store(key, &(self.best.as_ref().map(|code| code.version()), tried));
    }
}
