//! Finds data races: two uses of a byte that conflict, with no barrier or signal between them.

use std::collections::HashMap;
use std::ops::Range;

use super::Undefined;
use super::memory::Location;
use crate::tree::Atomic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// An atomic whose result is dropped, so that its order among its like does not show.
    Combine(Atomic),
    /// An addition under this lock.
    Locked(Location),
}

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub group: usize,
    pub item: usize,
    /// The barriers that the group has passed.
    pub epoch: usize,
    /// The signals that have been given so far.
    pub signals: usize,
}

/// For a work-item and another whose signal it has waited for, the number of that signal.
pub type Acquired = HashMap<(usize, usize), usize>;

#[derive(Clone, Copy)]
pub struct User<'a> {
    pub now: Moment,
    pub acquired: &'a Acquired,
}

#[derive(Clone, Debug)]
struct Record {
    how: Use,
    first_group: usize,
    latest: Moment,
    /// Whether others joined the latest user since a barrier.
    is_crowded: bool,
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// In bytes: a power of two that divides the start and the size of every use so far.
    granule: usize,
    /// For each granule, a record of each kind of use.
    records: Vec<Vec<Record>>,
}

impl History {
    pub fn note(&mut self, size: usize, range: Range<usize>, how: Use, user: User<'_>) -> Result<(), Undefined> {
        let granule = 1 << (range.start | range.len() | size).trailing_zeros();
        if self.records.is_empty() {
            (self.granule, self.records) = (granule, vec![Vec::new(); size / granule]);
        } else if granule < self.granule {
            let parts = self.granule / granule;
            self.records = self.records.drain(..).flat_map(|records| std::iter::repeat_n(records, parts)).collect();
            self.granule = granule;
        }
        let granules = &mut self.records[range.start / self.granule..range.end / self.granule];
        granules.iter_mut().try_for_each(|records| note(records, how, user))
    }
}

fn note(records: &mut Vec<Record>, how: Use, User { now, acquired }: User<'_>) -> Result<(), Undefined> {
    let mut is_known = false;
    for record in records.iter_mut() {
        let latest = record.latest;
        let was_released = || acquired.get(&(now.item, latest.item)).is_some_and(|&signal| latest.signals < signal);
        let is_concurrent = (latest.group, latest.epoch) == (now.group, now.epoch)
            && (record.is_crowded || latest.item != now.item && !was_released());
        if (is_concurrent || record.first_group != now.group) && (how != record.how || how == Use::Write) {
            return Err(Undefined::Race);
        }
        if how == record.how {
            (record.latest, record.is_crowded, is_known) = (now, is_concurrent, true);
        }
    }
    if !is_known {
        records.reserve_exact(1);
        records.push(Record { how, first_group: now.group, latest: now, is_crowded: false });
    }
    Ok(())
}
