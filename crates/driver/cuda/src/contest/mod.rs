//! Tunes a full version by timing the program's own launches.
//!
//! All versions give the same results, so the best so far and a challenger, which differs from it in one way, simply
//! take turns. The outcome is kept in the cache.

mod race;

use std::sync::Arc;

use ferrocl_abi::code::{Facts, Tier, Version};
use ferrocl_abi::program::ArgumentKind;
use ferrocl_device::{ALIGNMENT, Launch, Result};
use ferrocl_jit::compiler::cache;
use ferrocl_os::process::lock;
use ferrocl_os::settings;

use self::race::Race;
use crate::description::LOCAL_MEMORY_BYTES;
use crate::driver::{Current, LazyCurrent};
use crate::grid;
use crate::stream::Work;
use crate::versions::{Loaded, Versions};

const THREADS_PER_MULTIPROCESSOR: u64 = 2048;
/// Smaller launches are left as they are.
const LEAST_ITEMS: u64 = 1 << 15;
const WINNING_RATIO: f64 = 0.98;

#[derive(Clone, Copy, Debug)]
enum Change {
    Width(u32),
    Registers(u32),
    /// Constant arguments can lead the compiler astray.
    NoConstants,
}

/// In the order in which they are tried.
const CHANGES: [Change; 6] = {
    use Change::*;
    [Width(4), Registers(64), Width(2), Width(8), Registers(128), NoConstants]
};

/// The rivals of one full version.
#[derive(Default)]
pub struct Contest {
    /// Whether each change has been tried, once the cache has been read.
    tried: Option<[bool; CHANGES.len()]>,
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
    Racing {
        change: usize,
        code: Arc<Loaded>,
        race: Race,
    },
}

/// Calls `start` with `plain` or with one of its rivals.
pub fn run(
    work: &Work<'_>,
    versions: &Arc<Versions>,
    plain: &Arc<Loaded>,
    launch: &Launch<'_>,
    start: impl FnOnce(&Loaded) -> Result<()>,
) -> Result<()> {
    let (venue, items) = (Venue { versions, plain, launch }, grid::product(launch.range.global));
    if plain.version.tier != Tier::Full || items < LEAST_ITEMS && settings::forced_width().is_none() {
        return start(plain);
    }
    let mut contest = lock(&plain.contest);
    if contest.tried.is_none() {
        venue.recall(&mut contest, work.current()?);
    }
    if !work.recording && settings::forced_width().is_none() && settings::forced_tier().is_none() {
        venue.judge(&mut contest, work.cuda)?;
        venue.invite(&mut contest, work.cuda)?;
    }
    let Contest { champion, challenger, .. } = &mut *contest;
    let champion = champion.as_ref().filter(|code| venue.admits(code)).unwrap_or(plain);
    match challenger {
        Challenger::Racing { code, race, .. } if !work.recording && race.needs_turns() && venue.admits(code) => {
            race.take_turn(work, items, |challenges| start(if challenges { code } else { champion }))
        }
        _ => start(champion),
    }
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
        let possible = (version.facts.local_size.is_some() || self.plain.needs.free_tiling)
            && local_bytes * width <= LOCAL_MEMORY_BYTES;
        let resident = THREADS_PER_MULTIPROCESSOR * u64::from(self.versions.gpu.description.compute_units);
        let groups = range.global[version.facts.coarsened_axis()].div_ceil(range.local[version.facts.coarsened_axis()]);
        let fills = grid::product(range.global) / width >= resident && groups.next_multiple_of(width) * 7 <= groups * 8;
        possible && (fills || settings::forced_width().is_some())
    }

    fn admits(&self, code: &Loaded) -> bool {
        code.version.width.is_none_or(|width| self.suits(width)) && self.threads() <= code.function.max_threads
    }

    fn threads(&self) -> u64 {
        grid::product(self.launch.range.local)
    }

    /// None if the change makes no sense now. The largest widths and budgets follow only on a win of the next smaller.
    fn changed(&self, best: &Version, change: Change) -> Option<Version> {
        let is_constant =
            |&(index, _): &(u32, _)| self.versions.kernel().arguments[index as usize].kind != ArgumentKind::Sampler;
        match change {
            Change::Width(width) if (width <= 4 || best.width == Some(width / 2)) && self.suits(width) => {
                Some(Version { width: Some(width), ..best.clone() })
            }
            Change::Registers(count)
                if best.facts.local_size.is_some() && (count <= 64 || best.registers.is_some()) =>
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

    fn recall(&self, contest: &mut Contest, current: &Current) {
        let (winner, tried) = match settings::forced_width() {
            Some(width) => {
                let version = Version { width: Some(width), ..self.plain.version.clone() };
                ((width > 1 && self.suits(width)).then_some(version), Default::default())
            }
            None => cache::load(outcome_key(self.versions, self.plain)).unwrap_or_default(),
        };
        let make = |version| self.versions.make(current, version, self.threads()).ok();
        (contest.champion, contest.tried) = (winner.and_then(make).map(Arc::new), Some(tried));
    }

    fn judge(&self, contest: &mut Contest, current: &LazyCurrent) -> Result<()> {
        let Challenger::Racing { change, ref code, ref mut race } = contest.challenger else { return Ok(()) };
        if let Some(ratio) = race.outcome(current.get()?)? {
            let name = &self.versions.kernel().name;
            settings::log(format_args!("{name} takes {ratio:.2} of its best time with {:?}", CHANGES[change]));
            contest.entrants.extend([code.clone()].into_iter().chain(contest.champion.clone()));
            if ratio < WINNING_RATIO {
                contest.champion = Some(code.clone());
            }
            contest.conclude(self.versions, self.plain, change);
        }
        Ok(())
    }

    fn invite(&self, contest: &mut Contest, current: &LazyCurrent) -> Result<()> {
        let (Challenger::Absent, Some(tried)) = (&contest.challenger, contest.tried) else { return Ok(()) };
        let best = &contest.champion.as_ref().unwrap_or(self.plain).version;
        let mut untried = (0..CHANGES.len()).filter(|&change| !tried[change]);
        let Some((change, version)) = untried.find_map(|change| Some((change, self.changed(best, CHANGES[change])?)))
        else {
            return Ok(());
        };
        let current = current.get()?;
        contest.challenger = Challenger::BeingMade;
        let plain = Arc::downgrade(self.plain);
        self.versions.make_in_background(current, version, self.threads(), move |versions, made| {
            let Some(plain) = plain.upgrade() else { return };
            let mut contest = lock(&plain.contest);
            match made {
                None => contest.challenger = Challenger::Absent,
                Some(Ok(code)) => {
                    contest.challenger = Challenger::Racing { change, code: Arc::new(code), race: Race::default() }
                }
                Some(Err(cause)) => {
                    settings::log(format_args!("{}", cause.to_string().trim_end()));
                    contest.conclude(versions, &plain, change);
                }
            }
        });
        Ok(())
    }
}

fn outcome_key(versions: &Versions, plain: &Loaded) -> cache::Key {
    versions.generator.key(&("contest", &plain.version, &versions.gpu.description.name))
}

impl Contest {
    fn conclude(&mut self, versions: &Versions, plain: &Loaded, change: usize) {
        self.challenger = Challenger::Absent;
        let tried = self.tried.get_or_insert_default();
        tried[change] = true;
        cache::store(outcome_key(versions, plain), &(self.champion.as_ref().map(|code| &code.version), tried));
    }
}
