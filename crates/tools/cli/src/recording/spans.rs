//! Arithmetic on spans of time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

pub fn length(span: &Range<u64>) -> u64 {
    span.end - span.start
}

/// The times that any of them covers, in order and apart from each other.
pub fn union(spans: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut spans: Vec<_> = spans.into_iter().collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
    spans
}

/// The time that two or more of the unions cover.
pub fn overlap(unions: &[Vec<Range<u64>>]) -> u64 {
    let mut changes: Vec<_> = unions.iter().flatten().flat_map(|span| [(span.start, 1), (span.end, -1)]).collect();
    changes.sort();
    let mut covering = 0;
    let shared = changes.windows(2).map(|pair| {
        covering += pair[0].1;
        if covering > 1 { pair[1].0 - pair[0].0 } else { 0 }
    });
    shared.sum()
}

/// Gives spans, which come in the order of their starts, their rows in a timeline. Those that overlap get different ones.
#[derive(Default)]
pub struct Lanes {
    busy: BinaryHeap<Reverse<(u64, usize)>>,
    free: BinaryHeap<Reverse<usize>>,
}

impl Lanes {
    pub fn place(&mut self, span: &Range<u64>) -> usize {
        while let Some(&Reverse((end, lane))) = self.busy.peek()
            && end <= span.start
        {
            self.busy.pop();
            self.free.push(Reverse(lane));
        }
        let lane = self.free.pop().map_or(self.busy.len(), |Reverse(lane)| lane);
        self.busy.push(Reverse((span.end, lane)));
        lane
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn spans() -> impl Strategy<Value = Vec<Range<u64>>> {
        prop::collection::vec((0..50_u64, 0..12_u64).prop_map(|(start, length)| start..start + length), 0..12)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn sums_agree_with_counting_each_moment(first in spans(), second in spans()) {
            let covers = |spans: &[Range<u64>], moment| spans.iter().any(|span| span.contains(&moment));
            let unions = [union(first.clone()), union(second.clone())];
            prop_assert_eq!(unions[0].iter().map(length).sum::<u64>(), (0..70).filter(|&it| covers(&first, it)).count() as u64);
            prop_assert_eq!(overlap(&unions), (0..70).filter(|&it| covers(&first, it) && covers(&second, it)).count() as u64);
        }

        #[test]
        fn spans_in_one_lane_do_not_overlap(mut all in spans()) {
            all.sort_by_key(|span| span.start);
            let (mut lanes, mut ends) = (Lanes::default(), [0; 12]);
            for span in all {
                prop_assert!(std::mem::replace(&mut ends[lanes.place(&span)], span.end) <= span.start);
            }
        }
    }
}
