//! Which domains hold the current value of each byte.

use std::ops::Range;

/// A bit for each domain. Bytes that nobody holds have never been written.
pub(super) type Holders = u64;

pub(super) struct Validity {
    /// The end of each run of bytes that have the same holders, in order.
    runs: Vec<(u64, Holders)>,
}

impl Validity {
    pub fn new(size: u64, holders: Holders) -> Self {
        Self { runs: vec![(size, holders)] }
    }

    /// The parts of `bytes`, and who holds each.
    pub fn within(&self, bytes: &Range<u64>) -> impl Iterator<Item = (Range<u64>, Holders)> {
        let Range { mut start, end } = *bytes;
        let first = self.runs.partition_point(|(run_end, _)| *run_end <= start);
        self.runs[first..].iter().map_while(move |&(run_end, holders)| {
            let part = start..run_end.min(end);
            start = run_end;
            (!part.is_empty()).then_some((part, holders))
        })
    }

    pub fn update(&mut self, bytes: &Range<u64>, change: impl Fn(Holders) -> Holders) {
        if self.within(bytes).all(|(_, holders)| change(holders) == holders) {
            return;
        }
        let first = self.split_at(bytes.start);
        let after = self.split_at(bytes.end);
        for (_, holders) in &mut self.runs[first..after] {
            *holders = change(*holders);
        }
        self.runs.dedup_by(|next, run| {
            let joins = next.1 == run.1;
            if joins {
                run.0 = next.0;
            }
            joins
        });
    }

    /// Returns how many runs lie before `position`.
    fn split_at(&mut self, position: u64) -> usize {
        if position == 0 {
            return 0;
        }
        let index = self.runs.partition_point(|(end, _)| *end < position);
        let (end, holders) = self.runs[index];
        if end != position {
            self.runs.insert(index, (position, holders));
        }
        index + 1
    }
}
