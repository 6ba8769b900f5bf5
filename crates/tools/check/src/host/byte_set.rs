//! Sets of addresses, with a bit for each byte.

use std::iter;
use std::ops::Range;

pub const WORD: u64 = u64::BITS as u64;

/// The number of each word that holds some of these bytes, and their bits in it.
#[inline]
pub fn words(Range { start, end }: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    let numbers = if start < end { start / WORD..end.div_ceil(WORD) } else { 0..0 };
    numbers.map(move |number| {
        let (low, high) = (start.saturating_sub(number * WORD), WORD.min(end - number * WORD));
        (number, u64::MAX >> (WORD - (high - low)) << low)
    })
}

/// Takes room for all that lies between its lowest and its highest address.
#[derive(Clone, Default)]
pub struct ByteSet {
    first: u64,
    words: Vec<u64>,
}

impl ByteSet {
    fn numbers(&self) -> Range<u64> {
        self.first..self.first + self.words.len() as u64
    }

    fn word(&self, number: u64) -> u64 {
        self.words.get(number.wrapping_sub(self.first) as usize).copied().unwrap_or(0)
    }

    /// After [`Self::trim`].
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    #[inline]
    pub fn insert(&mut self, bytes: Range<u64>) {
        for (number, bits) in words(bytes) {
            if !self.numbers().contains(&number) {
                self.make_room(number);
            }
            self.words[(number - self.first) as usize] |= bits;
        }
    }

    #[cold]
    fn make_room(&mut self, number: u64) {
        let length = self.words.len() as u64;
        if length == 0 {
            (self.first, self.words) = (number, vec![0]);
        } else if number < self.first {
            let first = number.min(self.first.saturating_sub(length));
            self.words.splice(..0, iter::repeat_n(0, (self.first - first) as usize));
            self.first = first;
        } else {
            self.words.resize((number + 1 - self.first).max(2 * length) as usize, 0);
        }
    }

    /// Gives back the room at both ends.
    pub fn trim(&mut self) {
        self.words.truncate(self.words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1));
        let empty = self.words.iter().take_while(|&&word| word == 0).count();
        self.words.drain(..empty);
        self.words.shrink_to_fit();
        self.first += empty as u64;
    }

    fn shared_numbers(&self, other: &Self) -> Range<u64> {
        self.first.max(other.first)..self.numbers().end.min(other.numbers().end)
    }

    pub fn subtract(&mut self, other: &Self) {
        for number in self.shared_numbers(other) {
            self.words[(number - self.first) as usize] &= !other.word(number);
        }
        self.trim();
    }

    /// The first run of bytes that are in both.
    pub fn first_common(&self, other: &Self) -> Option<Range<u64>> {
        let common = |number| self.word(number) & other.word(number);
        let mut number = self.shared_numbers(other).find(|&number| common(number) != 0)?;
        let low = u64::from(common(number).trailing_zeros());
        let start = number * WORD + low;
        let mut end = start + u64::from((common(number) >> low).trailing_ones());
        while end == (number + 1) * WORD {
            number += 1;
            end += u64::from(common(number).trailing_ones());
        }
        Some(start..end)
    }
}

impl FromIterator<Range<u64>> for ByteSet {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(runs: I) -> Self {
        let mut set = Self::default();
        for run in runs {
            set.insert(run);
        }
        set.trim();
        set
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn runs() -> impl Strategy<Value = Vec<Range<u64>>> {
        vec((0..1000_u64, 0..200_u64).prop_map(|(start, length)| start..start + length), 0..6)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn sets_agree_with_plain_ones(all in [runs(), runs(), runs()]) {
            let [mut left, taken, right] = all.clone().map(ByteSet::from_iter);
            let [plain_left, plain_taken, plain_right] = all.map(|runs| BTreeSet::from_iter(runs.into_iter().flatten()));
            left.subtract(&taken);
            let plain_left = &plain_left - &plain_taken;
            prop_assert_eq!(left.is_empty(), plain_left.is_empty());
            let common = &plain_left & &plain_right;
            let run = common.first().map(|&start| start..(start..).find(|byte| !common.contains(byte)).unwrap());
            prop_assert_eq!(left.first_common(&right), run);
        }
    }
}
