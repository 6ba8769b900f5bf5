//! Turns a range of work-items into CUDA launches.

use ferrocl_abi::target::WARP;
use ferrocl_device::NdRange;

use crate::description::MAX_GROUP_SIDES;
use crate::driver::Shape;

const MAX_BLOCKS: [u64; 3] = [i32::MAX as u64, 65535, 65535];
const GOOD_GROUP_SIZE: u64 = 256;
/// Smaller blocks cannot fill a multiprocessor.
const SMALL_GROUP_SIZE: u64 = 128;
const RESIDENT_BLOCKS: u64 = 16;

/// One CUDA launch, all of whose blocks have one size.
#[derive(Debug)]
pub struct Part {
    pub first_group: [u64; 3],
    pub shape: Shape,
}

/// With `padded`, blocks at the edge have the full size, and the kernel leaves out the items that are past the end.
/// Such a block may stand for several groups: `copies` along each dimension.
pub fn parts(range: &NdRange, padded: bool, copies: [u64; 3]) -> impl Iterator<Item = Part> {
    let along = move |axis: usize| {
        let (global, local, copies) = (range.global[axis], range.local[axis], copies[axis]);
        let (whole, rest) =
            if padded { (global.div_ceil(local * copies), 0) } else { (global / local, global % local) };
        let most = MAX_BLOCKS[axis];
        let runs = (0..whole).step_by(most as usize).map(move |first| (first * copies, most.min(whole - first), local));
        runs.chain((rest > 0).then_some((whole, 1, rest)))
    };
    along(2).flat_map(move |z| along(1).map(move |y| (y, z))).flat_map(move |(y, z)| {
        along(0).map(move |x| Part {
            first_group: [x.0, y.0, z.0],
            shape: Shape { blocks: [x.1, y.1, z.1].map(|n| n as u32), threads: [x.2, y.2, z.2].map(|n| n as u32) },
        })
    })
}

pub fn product(sizes: [u64; 3]) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}

/// The blocks for a kernel that cannot tell which group an item is in. The program's own stay unless they leave the
/// GPU partly idle.
pub fn retiled(range: &NdRange, multiprocessors: u32) -> [u64; 3] {
    let size = product(range.local);
    let wasteful = size < SMALL_GROUP_SIZE || size.next_multiple_of(WARP.into()) * 7 > size * 8;
    let many = product(range.global) / size > RESIDENT_BLOCKS * u64::from(multiprocessors);
    if wasteful && many { suggest(range.global, false, multiprocessors) } else { range.local }
}

/// Rows come first, since a warp should read consecutive addresses. A small range gets small groups, to spread out.
pub fn suggest(global: [u64; 3], uniform: bool, multiprocessors: u32) -> [u64; 3] {
    let warp = u64::from(WARP);
    let share = product(global) / u64::from(multiprocessors);
    let mut room = share.clamp(warp, GOOD_GROUP_SIZE).next_power_of_two();
    std::array::from_fn(|axis| {
        let has_rows = axis == 0 && global[1] >= GOOD_GROUP_SIZE / (2 * warp);
        let most = room.min(if has_rows { 2 * warp } else { MAX_GROUP_SIDES[axis] }).min(global[axis]);
        let busy_lanes =
            |side: &u64| (if axis == 0 && *side > warp { 8 * side / side.next_multiple_of(warp) } else { 7 }).min(7);
        let sides = (1..=most).filter(|&side| !uniform || global[axis].is_multiple_of(side));
        let side = sides.max_by_key(|side| (*side >= warp, busy_lanes(side), *side)).unwrap_or(1);
        room /= side;
        side
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn range(global: [u64; 3], local: [u64; 3]) -> NdRange {
        NdRange { dimensions: 3, offset: [0; 3], global, local }
    }

    proptest! {
        #[test]
        fn parts_cover_the_range_once(global in [1..300_u64, 1..300_000, 1..200_000], local in [1..9_u64, 1..4, 1..3]) {
            let range = range(global, local);
            let span = |part: &Part, axis: usize| {
                let start = part.first_group[axis] * local[axis];
                start..start + u64::from(part.shape.blocks[axis] * part.shape.threads[axis])
            };
            let parts: Vec<_> = parts(&range, false, [1; 3]).collect();
            let items = |part| product([0, 1, 2].map(|axis| span(part, axis).count() as u64));
            prop_assert_eq!(parts.iter().map(items).sum::<u64>(), product(global));
            for (index, part) in parts.iter().enumerate() {
                prop_assert!((0..3).all(|axis| span(part, axis).end <= global[axis]));
                prop_assert!((0..3).all(|axis| u64::from(part.shape.blocks[axis]) <= MAX_BLOCKS[axis]));
                let follows = |earlier| (0..3).any(|axis| span(earlier, axis).end <= span(part, axis).start);
                prop_assert!(parts[..index].iter().all(follows));
            }
        }

        #[test]
        fn suggestions_are_legal(global in [1..5000_u64, 1..300, 1..300], uniform: bool) {
            let local = suggest(global, uniform, 132);
            prop_assert!((1..=GOOD_GROUP_SIZE).contains(&product(local)));
            prop_assert!((0..3).all(|axis| local[axis] <= MAX_GROUP_SIDES[axis].min(global[axis])));
            prop_assert!(!uniform || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])));
        }
    }

    #[test]
    fn a_block_of_copies_stands_for_several_groups() {
        let parts: Vec<_> = parts(&range([8, 4 * 65535 + 5, 1], [8, 1, 1]), true, [1, 4, 1]).collect();
        let starts_and_counts: Vec<_> = parts.iter().map(|part| (part.first_group[1], part.shape.blocks[1])).collect();
        assert_eq!(starts_and_counts, [(0, 65535), (4 * 65535, 2)]);
    }

    #[test]
    fn only_wasteful_groups_are_replaced() {
        assert_eq!(retiled(&range([1_000_003, 1, 1], [1; 3]), 132), [256, 1, 1]);
        assert_eq!(retiled(&range([4096, 4096, 1], [4, 4, 1]), 132), [64, 4, 1]);
        assert_eq!(retiled(&range([4096, 4096, 1], [16, 16, 1]), 132), [16, 16, 1]);
        assert_eq!(retiled(&range([132, 1, 1], [1; 3]), 132), [1; 3]);
    }
}
