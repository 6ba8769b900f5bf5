//! The bytes of a region that one command has touched, and how they clash with a map or with another command.

use std::ops::Range;
use std::sync::Arc;

use ferrocl_abi::check::Site;

use super::byte_set::ByteSet;
use super::commands::{self, CommandId, Verdicts};
use super::region::Region;
use crate::record::{Buffer, Finding, Kind, Witness};

/// A region keeps the footprints of this many commands. Those that later ones have covered do not count.
const MOST_TRACES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Touch {
    const ALL: [Self; 4] = [Self::Write, Self::AtomicWrite, Self::Read, Self::AtomicRead];

    /// A volatile read beside atomic operations is how OpenCL C 1.x spells an atomic load.
    #[inline]
    pub fn of(site: &Site) -> Self {
        match (site.writes, site.is_atomic) {
            (true, true) => Self::AtomicWrite,
            (true, false) => Self::Write,
            (false, is_atomic) if is_atomic || site.is_volatile => Self::AtomicRead,
            (false, _) => Self::Read,
        }
    }

    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    #[inline]
    pub fn conflicts_with(self, other: Self) -> bool {
        let is_atomic = |touch| matches!(touch, Self::AtomicRead | Self::AtomicWrite);
        (self.writes() || other.writes()) && !(is_atomic(self) && is_atomic(other))
    }
}

/// By [`Touch`].
#[derive(Default)]
pub struct Touched([ByteSet; 4]);

impl Touched {
    #[inline]
    pub fn insert(&mut self, touch: Touch, bytes: Range<u64>) {
        self.0[touch as usize].insert(bytes);
    }

    pub(super) fn only(touch: Touch, bytes: ByteSet) -> Self {
        let mut touched = Self::default();
        touched.0[touch as usize] = bytes;
        touched
    }

    /// The first bytes at which this conflicts with `touch` of `bytes`, and what it does there.
    fn clash(&self, touch: Touch, bytes: &ByteSet) -> Option<(Touch, Range<u64>)> {
        let mut conflicting = Touch::ALL.into_iter().filter(|own| own.conflicts_with(touch));
        conflicting.find_map(|own| Some((own, self.0[own as usize].first_common(bytes)?)))
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|own| other.0.iter().any(|others| own.first_common(others).is_some()))
    }

    /// Whatever would race with these bytes would also race with `later`.
    fn forget_covered(&mut self, later: &Self) {
        for (own, same) in self.0.iter_mut().zip(&later.0) {
            own.subtract(same);
            own.subtract(&later.0[Touch::Write as usize]);
        }
    }
}

/// One side of a clash.
pub struct Party {
    pub is_kernel: bool,
    pub witness: Witness,
    pub buffer: Option<Buffer>,
}

impl Party {
    fn into_finding(self, kind: Kind, message: String) -> Finding {
        let kernel = self.witness.command.clone().filter(|_| self.is_kernel).unwrap_or_default();
        Finding { buffer: self.buffer, ..Finding::new(kind, &kernel, message, self.witness) }
    }
}

pub struct Footprint {
    pub touched: Touched,
    /// Tells what in the command touched some bytes. It must not hold the region.
    pub blame: Box<dyn Fn(Touch, Range<u64>) -> Party + Send>,
}

/// The footprint of a command that has ended.
pub struct Trace {
    pub command: CommandId,
    pub queue: u32,
    pub footprint: Footprint,
    pub verdicts: Verdicts,
}

impl Footprint {
    /// Reports the bytes that the command may not touch while they are mapped.
    pub fn check_maps(&self, region: &Region) {
        let clash = |bytes, writes| self.touched.clash(if writes { Touch::Write } else { Touch::Read }, bytes);
        let found = region.state().maps.iter().find_map(|map| clash(&map.bytes, map.writes));
        if let Some((touch, bytes)) = found {
            let party = (self.blame)(touch, bytes);
            let what = if touch.writes() { "to mapped memory" } else { "of memory that is mapped for writing" };
            let message = format!("{} {what}", party.witness.action);
            party.into_finding(Kind::MappedAccess, message).send();
        }
    }

    /// Hands it to the command that this thread is running.
    pub fn leave_on(mut self, region: Arc<Region>) {
        self.touched.0.iter_mut().for_each(ByteSet::trim);
        commands::collect(region, self);
    }
}

impl Trace {
    /// Adds it to a region, and gives its races with the earlier ones. `is_live` tells whether a command can still race
    /// with any, and `precedes` whether that of a trace happens before this one.
    pub fn add_to(
        self,
        region: &Region,
        is_live: impl Fn(CommandId) -> bool,
        precedes: impl Fn(&mut Self) -> bool,
    ) -> Vec<Finding> {
        let (traces, mut races) = (&mut region.state().traces, Vec::new());
        traces.retain(|earlier| is_live(earlier.command));
        for earlier in traces.iter_mut().filter(|earlier| earlier.footprint.touched.overlaps(&self.footprint.touched)) {
            if precedes(earlier) {
                earlier.footprint.touched.forget_covered(&self.footprint.touched);
            } else {
                races.extend(self.race_with(earlier));
            }
        }
        traces.retain(|earlier| !earlier.footprint.touched.0.iter().all(ByteSet::is_empty));
        if traces.len() == MOST_TRACES {
            traces.remove(0);
        }
        traces.push(self);
        races
    }

    fn race_with(&self, other: &Self) -> Option<Finding> {
        // The report must not depend on which of the two happened to run first.
        let [first, second] = if self.command < other.command { [self, other] } else { [other, self] };
        let clash = |touch: Touch| {
            Some((touch, second.footprint.touched.clash(touch, &first.footprint.touched.0[touch as usize])?))
        };
        let (first_touch, (second_touch, bytes)) = Touch::ALL.into_iter().find_map(clash)?;
        let [mut at, mut earlier] = [(second, second_touch), (first, first_touch)].map(|(trace, touch)| {
            let mut party = (trace.footprint.blame)(touch, bytes.clone());
            party.witness.queue = Some(trace.queue);
            party
        });
        if earlier.is_kernel && !at.is_kernel {
            (at, earlier) = (earlier, at);
        }
        Some(Finding {
            other: Some(earlier.witness),
            ..at.into_finding(Kind::CommandRace, "race between commands".into())
        })
    }
}
