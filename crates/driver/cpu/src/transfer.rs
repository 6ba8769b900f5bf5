//! Copies and fills. Large ones use all units.

use std::ops::Range;
use std::{ptr, slice};

use ferrocl_device::{AddressedPlace, Extent};

use crate::arch;
use crate::huge_pages::{self, HUGE_PAGE};
use crate::pool::Job;

const SMALL_PIECE: u64 = 128 << 10;
/// A copy of this size would not stay in the cache, so it writes around it.
const STREAMING_BYTES: u64 = 24 << 20;

/// A part of a row.
struct Run {
    row: u64,
    slice: u64,
    bytes: Range<u64>,
}

impl Run {
    fn start_in(&self, place: AddressedPlace) -> *mut u8 {
        (place.address + self.slice * place.slice_pitch + self.row * place.row_pitch + self.bytes.start) as *mut u8
    }

    fn length(&self) -> usize {
        (self.bytes.end - self.bytes.start) as usize
    }
}

/// Joins rows, and then slices, that lie end to end in all `places`.
fn joined([mut width, mut rows, mut slices]: Extent, places: &[AddressedPlace]) -> Extent {
    if places.iter().all(|place| place.row_pitch == width) {
        width *= std::mem::replace(&mut rows, 1);
    }
    if rows == 1 && places.iter().all(|place| place.slice_pitch == width) {
        width *= std::mem::replace(&mut slices, 1);
    }
    [width, rows, slices]
}

fn for_each_run(to: AddressedPlace, extent: Extent, units: Range<u32>, action: impl Fn(Run) + Sync) {
    let ([width, rows, _], total) = (extent, extent.iter().product::<u64>());
    let cover = |Range { mut start, end }: Range<u64>| {
        while start < end {
            let (line, first) = (start / width, start % width);
            let length = (width - first).min(end - start);
            let run = Run { row: line % rows, slice: line / rows, bytes: first..first + length };
            huge_pages::prepare_to_write(run.start_in(to), run.length());
            action(run);
            start += length;
        }
    };
    if total <= 2 * SMALL_PIECE {
        return cover(0..total);
    }
    // Two threads that first touch the same huge page would both have one zeroed.
    let piece = if total >= 4 * HUGE_PAGE as u64 * units.len() as u64 { HUGE_PAGE as u64 } else { SMALL_PIECE };
    let lead = to.address % piece;
    let offset = |index: u64| (index * piece).saturating_sub(lead).min(total);
    Job { pieces: (lead + total).div_ceil(piece), units, cost: None }.run(&|chunks| {
        for chunk in chunks {
            cover(offset(chunk.pieces.start)..offset(chunk.pieces.end));
        }
    });
}

/// # Safety
/// Both boxes must be valid, and must not overlap.
pub unsafe fn copy(from: AddressedPlace, to: AddressedPlace, extent: Extent, units: Range<u32>) {
    let extent = joined(extent, &[from, to]);
    let streams = extent.iter().product::<u64>() >= STREAMING_BYTES && extent[0] >= 4096;
    let copy = if streams { arch::copy_non_temporal } else { ptr::copy_nonoverlapping::<u8> };
    // SAFETY: the run lies in both boxes.
    for_each_run(to, extent, units, |run| unsafe { copy(run.start_in(from), run.start_in(to), run.length()) });
}

/// # Safety
/// The box must be valid.
pub unsafe fn fill(to: AddressedPlace, extent: Extent, pattern: &[u8], units: Range<u32>) {
    for_each_run(to, joined(extent, &[to]), units, |run| {
        // SAFETY: the run lies in the box, and no other thread has it.
        let bytes = unsafe { slice::from_raw_parts_mut(run.start_in(to), run.length()) };
        repeat(bytes, pattern, run.bytes.start as usize % pattern.len());
    });
}

/// Fills `bytes`, beginning at byte `phase` of the pattern.
fn repeat(bytes: &mut [u8], pattern: &[u8], phase: usize) {
    const LARGEST_STEP: usize = 8 << 10;
    let mut cycle = pattern[phase..].iter().chain(pattern.iter().cycle());
    let mut write = |bytes: &mut [u8]| {
        for (byte, value) in bytes.iter_mut().zip(&mut cycle) {
            *byte = *value;
        }
    };
    if bytes.len() >= 1024 && 8_usize.is_multiple_of(pattern.len()) {
        // SAFETY: any bytes are valid words.
        let (head, words, tail) = unsafe { bytes.align_to_mut::<u64>() };
        let mut word = [0; 8];
        write(head);
        write(&mut word);
        write(tail);
        return arch::fill_words(words, u64::from_ne_bytes(word));
    }
    let mut done = pattern.len().min(bytes.len());
    write(&mut bytes[..done]);
    let mut step = done;
    while done < bytes.len() {
        let count = step.min(bytes.len() - done);
        bytes.copy_within(..count, done);
        done += count;
        step = if step < LARGEST_STEP { done } else { step };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::host;

    /// Memory around a box, and the offset of each of the box's bytes.
    fn lay_out(
        [width, rows, slices]: Extent,
        [start, row_gap, slice_gap]: [u64; 3],
    ) -> (Vec<u8>, AddressedPlace, Vec<usize>) {
        let (row_pitch, slice_pitch) = (width + row_gap, (width + row_gap) * rows + slice_gap);
        let mut memory: Vec<_> = (0..start + slice_pitch * slices + 9).map(|at| (at % 251) as u8).collect();
        let place =
            AddressedPlace { address: memory.as_mut_ptr() as u64 + start, row_pitch, slice_pitch, on_host: true };
        let lines = (0..slices * rows).map(|line| start + line / rows * slice_pitch + line % rows * row_pitch);
        (memory, place, lines.flat_map(|line| line as usize..(line + width) as usize).collect())
    }

    fn gaps() -> [Range<u64>; 3] {
        [0..70, 0..2, 0..2]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_copy_changes_only_its_box(extent in [1..90_000_u64, 1..4, 1..4], from in gaps(), to in gaps()) {
            let ((source, from, read), (target, to, written)) = (lay_out(extent, from), lay_out(extent, to));
            let mut expected = target.clone();
            read.into_iter().zip(written).for_each(|(read, written)| expected[written] = source[read]);
            // SAFETY: each box lies in its own vector.
            unsafe { copy(from, to, extent, 0..host::units()) };
            prop_assert!(target == expected);
        }

        #[test]
        fn a_fill_changes_only_its_box(
            [width, rows, slices] in [1..90_000_u64, 1..4, 1..4],
            size in prop::sample::select(vec![1_u64, 2, 3, 4, 8, 12, 16, 128]),
            gaps in gaps(),
        ) {
            let (extent, pattern) = ([width.next_multiple_of(size), rows, slices], Vec::from_iter(1..=size as u8));
            let (target, to, written) = lay_out(extent, gaps);
            let mut expected = target.clone();
            written.into_iter().zip(pattern.iter().cycle()).for_each(|(at, byte)| expected[at] = *byte);
            // SAFETY: the box lies in the vector.
            unsafe { fill(to, extent, &pattern, 0..host::units()) };
            prop_assert!(target == expected);
        }

        #[test]
        fn streaming_copies_any_alignment(start in 0..130_usize, length in 0..400_usize) {
            let (source, mut target) = (Vec::from_iter((0..length).map(|at| at as u8 | 1)), vec![0; 600]);
            // SAFETY: both vectors are long enough.
            unsafe { arch::copy_non_temporal(source.as_ptr(), target[start..].as_mut_ptr(), length) };
            prop_assert_eq!(target, [vec![0; start], source, vec![0; 600 - start - length]].concat());
        }
    }
}
