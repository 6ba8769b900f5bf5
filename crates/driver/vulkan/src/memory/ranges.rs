//! The free parts of a chunk: first fit, with neighbours merged.

use std::collections::BTreeMap;
use std::ops::Range;

/// The end of each free range, by its start.
pub struct FreeRanges(BTreeMap<u64, u64>);

impl FreeRanges {
    pub fn new(all: Range<u64>) -> Self {
        Self(BTreeMap::from([(all.start, all.end)]))
    }

    pub fn take(&mut self, size: u64, alignment: u64) -> Option<u64> {
        let fits = |&(&start, &end): &(&u64, &u64)| start.next_multiple_of(alignment) + size <= end;
        let (&start, &end) = self.0.iter().find(fits)?;
        let taken = start.next_multiple_of(alignment);
        self.0.remove(&start);
        self.0.extend([(start, taken), (taken + size, end)].into_iter().filter(|(start, end)| start < end));
        Some(taken)
    }

    pub fn give_back(&mut self, range: Range<u64>) {
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        let before = self.0.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        self.0.insert(before.map_or(range.start, |(&start, _)| start), end);
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn ranges_never_overlap_and_merge_again(
        steps in proptest::collection::vec((1..300_u64, 0..7_u32, proptest::option::of(0..50_usize)), 0..100),
    ) {
        let (mut free, mut taken) = (FreeRanges::new(3..5000), Vec::<Range<u64>>::new());
        for (size, shift, release) in steps {
            if let Some(start) = free.take(size, 1 << shift) {
                proptest::prop_assert!(start.is_multiple_of(1 << shift) && start >= 3 && start + size <= 5000);
                proptest::prop_assert!(taken.iter().all(|other| other.end <= start || start + size <= other.start));
                taken.push(start..start + size);
            }
            if let Some(index) = release.filter(|_| !taken.is_empty()) {
                free.give_back(taken.swap_remove(index % taken.len()));
            }
        }
        taken.into_iter().for_each(|range| free.give_back(range));
        proptest::prop_assert_eq!(free.0, BTreeMap::from([(3, 5000)]));
    }
}
