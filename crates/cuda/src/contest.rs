//! Finds how many work-items each thread of a large launch should take, by timing the program's own launches.
//!
//! The versions give the same results, so the best so far and one challenger simply take turns. The outcome is kept in
//! the cache.

use std::collections::VecDeque;
use std::sync::Arc;

use ferrocl_abi::code::{Tier, Version};
use ferrocl_device::compiler::{Urgency, cache, in_background};
use ferrocl_device::process::lock;
use ferrocl_device::{ALIGNMENT, Launch, Result, settings};

use crate::description::LOCAL_MEMORY_BYTES;
use crate::driver::{Current, Event};
use crate::grid;
use crate::stream::Work;
use crate::versions::{Loaded, Versions};

/// Each width, and the one that must have won before it is tried.
const CHALLENGERS: [(u32, Option<u32>); 3] = [(4, None), (2, None), (8, Some(4))];
const THREADS_PER_MULTIPROCESSOR: u64 = 2048;
/// A race ends after the most turns, or after the least if it has taken this long.
const LEAST_TURNS: usize = 6;
const MOST_TURNS: usize = 64;
const ENOUGH_NANOSECONDS: i64 = 3_000_000;
const WINNING_RATIO: f64 = 0.98;

/// The rivals of one full version.
#[derive(Default)]
pub struct Contest {
    /// The widths that have been tried, once the cache has been read.
    tried: Option<Vec<u32>>,
    champion: Option<Arc<Loaded>>,
    challenger: Challenger,
    /// Launches of these may still be under way.
    entrants: Vec<Arc<Loaded>>,
}

#[derive(Default)]
enum Challenger {
    #[default]
    Absent,
    BeingMade,
    Racing(Arc<Loaded>, Race),
}

/// Calls `start` with `plain` or with one of its interleaved forms.
pub fn run(
    work: &Work<'_>,
    versions: &Arc<Versions>,
    plain: &Arc<Loaded>,
    launch: &Launch<'_>,
    start: impl FnOnce(&Loaded) -> Result<()>,
) -> Result<()> {
    let venue = Venue { versions, plain, launch };
    if plain.version.tier != Tier::Full || !venue.suits(settings::forced_width().unwrap_or(2)) {
        return start(plain);
    }
    let mut contest = lock(&plain.contest);
    if contest.tried.is_none() {
        venue.recall(&mut contest);
    }
    if !work.recording && settings::forced_width().is_none() && settings::forced_tier().is_none() {
        venue.judge(&mut contest, work.current)?;
        venue.invite(&mut contest);
    }
    let Contest { champion, challenger, .. } = &mut *contest;
    let champion = champion.as_ref().filter(|code| venue.admits(code)).unwrap_or(plain);
    match challenger {
        Challenger::Racing(code, race) if !work.recording && race.turns() < MOST_TURNS && venue.admits(code) => {
            let before = work.queue.mark(work.current, true)?;
            start(if is_challengers_turn(race.turns()) { code } else { champion })?;
            race.running
                .push_back(([before, work.queue.mark(work.current, true)?], grid::product(launch.range.global)));
            Ok(())
        }
        _ => start(champion),
    }
}

fn width_of(code: &Loaded) -> u32 {
    code.version.width.unwrap_or(1)
}

struct Venue<'a> {
    versions: &'a Arc<Versions>,
    plain: &'a Arc<Loaded>,
    launch: &'a Launch<'a>,
}

impl Venue<'_> {
    /// Whether the launch can run at this width, and still fills the GPU.
    fn suits(&self, width: u32) -> bool {
        let (range, width, version) = (&self.launch.range, u64::from(width), &self.plain.version);
        let local_bytes = [self.versions.kernel().local_bytes, self.launch.local_bytes];
        let local_bytes: u64 = local_bytes.map(|bytes| bytes.next_multiple_of(ALIGNMENT)).iter().sum();
        let possible = (version.local_size.is_some() || self.plain.needs.free_tiling.is_some())
            && local_bytes * width <= LOCAL_MEMORY_BYTES;
        let resident = THREADS_PER_MULTIPROCESSOR * u64::from(self.versions.gpu.description.compute_units);
        let groups = range.global[version.interleaved_axis()].div_ceil(range.local[version.interleaved_axis()]);
        let worthwhile =
            grid::product(range.global) / width >= resident && groups.next_multiple_of(width) * 7 <= groups * 8;
        possible && width > 1 && (worthwhile || settings::forced_width().is_some())
    }

    fn admits(&self, code: &Loaded) -> bool {
        self.suits(width_of(code)) && self.threads() <= code.function.max_threads
    }

    fn threads(&self) -> u64 {
        grid::product(self.launch.range.local)
    }

    fn version(&self, width: u32) -> Version {
        Version { width: Some(width), ..self.plain.version.clone() }
    }

    fn recall(&self, contest: &mut Contest) {
        let (winner, tried) = match settings::forced_width() {
            Some(width) => (Some(width), Vec::new()),
            None => cache::load(outcome_key(self.versions, self.plain)).unwrap_or_default(),
        };
        let make = |width| self.versions.make(&self.version(width), self.threads(), Urgency::Awaited).ok();
        (contest.champion, contest.tried) = (winner.and_then(make).map(Arc::new), Some(tried));
    }

    fn judge(&self, contest: &mut Contest, current: &Current) -> Result<()> {
        let Challenger::Racing(code, race) = &mut contest.challenger else { return Ok(()) };
        race.collect(current)?;
        if let Some(ratio) = race.results.ratio() {
            let (name, width) = (&self.versions.kernel().name, width_of(code));
            settings::log(format_args!("{name} takes {ratio:.2} of its best time at width {width}"));
            contest.entrants.extend([code.clone()].into_iter().chain(contest.champion.clone()));
            if ratio < WINNING_RATIO {
                contest.champion = Some(code.clone());
            }
            contest.conclude(self.versions, self.plain, width);
        }
        Ok(())
    }

    fn invite(&self, contest: &mut Contest) {
        let (Challenger::Absent, Some(tried)) = (&contest.challenger, &contest.tried) else { return };
        let best = contest.champion.as_deref().map(width_of);
        let is_due = |&(width, after): &(u32, Option<u32>)| {
            !tried.contains(&width) && (after.is_none() || after == best) && self.suits(width)
        };
        let Some((width, _)) = CHALLENGERS.into_iter().find(is_due) else { return };
        contest.challenger = Challenger::BeingMade;
        let (versions, plain) = (Arc::downgrade(self.versions), self.plain.clone());
        let (version, threads) = (self.version(width), self.threads());
        in_background(move || {
            let Some(versions) = versions.upgrade() else { return };
            let made = versions.make(&version, threads, Urgency::Background);
            let mut contest = lock(&plain.contest);
            match made {
                Ok(code) => contest.challenger = Challenger::Racing(Arc::new(code), Race::default()),
                Err(cause) => {
                    settings::log(format_args!("{}", cause.to_string().trim_end()));
                    contest.conclude(&versions, &plain, width);
                }
            }
        });
    }
}

fn outcome_key(versions: &Versions, plain: &Loaded) -> cache::Key {
    versions.generator.key(&("widths", &plain.version, &versions.gpu.description.name))
}

impl Contest {
    fn conclude(&mut self, versions: &Versions, plain: &Loaded, width: u32) {
        self.challenger = Challenger::Absent;
        let tried = self.tried.get_or_insert_default();
        tried.push(width);
        cache::store(outcome_key(versions, plain), &(self.champion.as_deref().map(width_of), tried));
    }
}

/// This order is fair to both where launches slowly grow or repeat in a short cycle.
fn is_challengers_turn(turn: usize) -> bool {
    turn.count_ones() % 2 == 1
}

#[derive(Default)]
struct Race {
    /// The events around each launch, and its work-items.
    running: VecDeque<([Event; 2], u64)>,
    results: Results,
}

impl Race {
    fn turns(&self) -> usize {
        self.results.0.len() + self.running.len()
    }

    fn collect(&mut self, current: &Current) -> Result<()> {
        while let Some(([before, after], items)) = self.running.front()
            && after.is_reached(current)?
        {
            self.results.0.push((after.nanoseconds_since(current, before)?, *items));
            self.running.pop_front();
        }
        Ok(())
    }
}

/// The nanoseconds and work-items of each turn.
#[derive(Default)]
struct Results(Vec<(i64, u64)>);

impl Results {
    /// The challenger's median time over the champion's, once enough is known.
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
