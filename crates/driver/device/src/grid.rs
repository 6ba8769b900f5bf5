//! Turns a range of work-items into the launches of a GPU, and chooses the size of the groups on any device.

use std::mem;

use ferrocl_abi::launch::Grid;

use crate::{KernelLimits, NdRange, Result};

const GOOD_GROUP_SIZE: u64 = 256;
/// Smaller groups cannot fill a compute unit.
const SMALL_GROUP_SIZE: u64 = 128;
const RESIDENT_GROUPS: u64 = 16;
pub const USUAL_CPU_GROUP: u64 = 256;
const GROUPS_PER_CPU_UNIT: u64 = 4;

/// What the choice of a group's size depends on.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The threads that execute together: a warp, or a wave.
    pub lanes: u64,
    pub compute_units: u32,
    pub max_group_size: u64,
    pub max_group_sides: [u64; 3],
}

/// One launch on the GPU, all of whose groups have one size.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub first_group: [u64; 3],
    pub groups: [u32; 3],
    pub threads: [u32; 3],
}

impl Part {
    /// What the part's kernel reads of its place in the range. The addresses and the local memory are left zero.
    pub fn grid(&self, range: &NdRange) -> Grid {
        Grid {
            first_id: [0, 1, 2].map(|axis| range.offset[axis] + self.first_group[axis] * range.local[axis]),
            first_group: self.first_group,
            global_offset: range.offset,
            global_size: range.global,
            local_size: range.local,
            groups: [0, 1, 2].map(|axis| range.global[axis].div_ceil(range.local[axis])),
            dimensions: range.dimensions.into(),
            variables: 0,
            output: 0,
            local_bytes: 0,
            trap_flag: 0,
        }
    }
}

/// No part has more than `most_groups` along each dimension.
///
/// With `padded`, groups at the edge have the full size, and the kernel leaves out the items that are past the end.
/// Under thread coarsening such a group stands for several: `coarsening` along each dimension.
pub fn each_part(
    range: &NdRange,
    padded: bool,
    coarsening: [u64; 3],
    most_groups: [u64; 3],
    mut launch: impl FnMut(Part) -> Result<()>,
) -> Result<()> {
    let [columns, rows, slices] = [0, 1, 2].map(|axis| {
        let (global, local, coarsening) = (range.global[axis], range.local[axis], coarsening[axis]);
        let (whole, rest) =
            if padded { (global.div_ceil(local * coarsening), 0) } else { (global / local, global % local) };
        Runs { next: 0, whole, rest, local, coarsening, most: most_groups[axis] }
    });
    for z in slices {
        for y in rows.clone() {
            for x in columns.clone() {
                launch(Part {
                    first_group: [x.first_group, y.first_group, z.first_group],
                    groups: [x.groups, y.groups, z.groups],
                    threads: [x.threads, y.threads, z.threads],
                })?;
            }
        }
    }
    Ok(())
}

/// Cuts one dimension into runs of at most `most` groups: the `whole` ones, and then one of `rest` threads.
#[derive(Clone)]
struct Runs {
    next: u64,
    whole: u64,
    rest: u64,
    local: u64,
    coarsening: u64,
    most: u64,
}

struct Run {
    first_group: u64,
    groups: u32,
    threads: u32,
}

impl Iterator for Runs {
    type Item = Run;

    fn next(&mut self) -> Option<Run> {
        if self.next < self.whole {
            let (first_group, groups) = (self.next * self.coarsening, self.most.min(self.whole - self.next));
            self.next += groups;
            return Some(Run { first_group, groups: groups as u32, threads: self.local as u32 });
        }
        let threads = mem::take(&mut self.rest) as u32;
        (threads > 0).then_some(Run { first_group: self.whole, groups: 1, threads })
    }
}

pub fn product(sizes: [u64; 3]) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}

/// Long rows fill the vector lanes, and a few groups for each unit keep all of them busy.
pub fn suggest_for_cpu(global: [u64; 3], uniform: bool, limits: &KernelLimits, units: u64) -> [u64; 3] {
    let (lanes, items) = (limits.preferred_group_multiple, product(global));
    let least = lanes.min(items.div_ceil(units));
    let mut room = (items / (units * GROUPS_PER_CPU_UNIT)).max(least).min(USUAL_CPU_GROUP).min(limits.max_group_size);
    let mut local = [1; 3];
    for (axis, size) in global.into_iter().enumerate() {
        let lanes = if axis == 0 { lanes } else { 1 };
        let divisors = || (1..=room.min(size)).rev().filter(|side| size.is_multiple_of(*side));
        let whole_vectors = divisors().find(|side| side.is_multiple_of(lanes));
        let ragged = (!uniform && room >= lanes && size > room).then(|| room / lanes * lanes);
        local[axis] = whole_vectors.or(ragged).or_else(|| divisors().next()).unwrap_or(1);
        room /= local[axis];
    }
    local
}

impl Geometry {
    /// The groups for a kernel that cannot tell which group an item is in. The program's own stay unless they leave the
    /// GPU partly idle.
    pub fn retiled(&self, range: &NdRange) -> [u64; 3] {
        let size = product(range.local);
        let wasteful = size < SMALL_GROUP_SIZE || size.next_multiple_of(self.lanes) * 7 > size * 8;
        let many = product(range.global) / size > RESIDENT_GROUPS * u64::from(self.compute_units);
        if wasteful && many { self.suggest(range.global, false) } else { range.local }
    }

    /// Rows come first, since lanes should read consecutive addresses. A small range gets small groups, to spread out.
    pub fn suggest(&self, global: [u64; 3], uniform: bool) -> [u64; 3] {
        const ROW: u64 = 64;
        let share = product(global) / u64::from(self.compute_units);
        let mut room = share.max(self.lanes).min(GOOD_GROUP_SIZE).next_power_of_two().min(self.max_group_size);
        std::array::from_fn(|axis| {
            let has_rows = axis == 0 && global[1] >= GOOD_GROUP_SIZE / ROW;
            let most = room.min(if has_rows { ROW } else { self.max_group_sides[axis] }).min(global[axis]);
            let sides = (1..=most).rev().filter(|&side| !uniform || global[axis].is_multiple_of(side));
            let side = best_side(sides, self.lanes, axis == 0);
            room /= side;
            side
        })
    }
}

/// The longest of those that keep the most lanes busy, counted in eighths. `sides` run from long to short.
fn best_side(sides: impl Iterator<Item = u64>, lanes: u64, is_row: bool) -> u64 {
    const ENOUGH_EIGHTHS: u64 = 7;
    let mut best = None;
    for side in sides {
        if side < lanes {
            return best.map_or(side, |(_, longer)| longer);
        }
        let eighths = 8 * side / side.next_multiple_of(lanes);
        if !is_row || eighths >= ENOUGH_EIGHTHS {
            return side;
        }
        best = best.max(Some((eighths, side)));
    }
    1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MOST_GROUPS: [u64; 3] = [i32::MAX as u64, 65535, 65535];
    const GPU: Geometry =
        Geometry { lanes: 32, compute_units: 132, max_group_size: 1024, max_group_sides: [1024, 1024, 64] };

    fn range(global: [u64; 3], local: [u64; 3]) -> NdRange {
        NdRange { dimensions: 3, offset: [0; 3], global, local }
    }

    fn parts(range: &NdRange, padded: bool, coarsening: [u64; 3]) -> Vec<Part> {
        let mut all = Vec::new();
        let add = |part| {
            all.push(part);
            Ok(())
        };
        each_part(range, padded, coarsening, MOST_GROUPS, add).unwrap();
        all
    }

    proptest! {
        #[test]
        fn parts_cover_the_range_once(global in [1..300_u64, 1..300_000, 1..200_000], local in [1..9_u64, 1..4, 1..3]) {
            let range = range(global, local);
            let span = |part: &Part, axis: usize| {
                let start = part.first_group[axis] * local[axis];
                start..start + u64::from(part.groups[axis] * part.threads[axis])
            };
            let parts = parts(&range, false, [1; 3]);
            let items = |part| product([0, 1, 2].map(|axis| span(part, axis).count() as u64));
            prop_assert_eq!(parts.iter().map(items).sum::<u64>(), product(global));
            for (index, part) in parts.iter().enumerate() {
                prop_assert!((0..3).all(|axis| span(part, axis).end <= global[axis]));
                prop_assert!((0..3).all(|axis| u64::from(part.groups[axis]) <= MOST_GROUPS[axis]));
                let follows = |earlier| (0..3).any(|axis| span(earlier, axis).end <= span(part, axis).start);
                prop_assert!(parts[..index].iter().all(follows));
            }
        }

        #[test]
        fn the_search_for_a_side_stops_only_at_the_best(global in 1..5000_u64, most in 1..257_u64, is_row: bool) {
            let sides = || (1..=most).rev().filter(|&side| global.is_multiple_of(side));
            let busy = |side: u64| if is_row && side > 32 { (8 * side / side.next_multiple_of(32)).min(7) } else { 7 };
            prop_assert_eq!(Some(best_side(sides(), 32, is_row)), sides().max_by_key(|&side| (side >= 32, busy(side), side)));
        }

        #[test]
        fn suggestions_are_legal(global in [1..5000_u64, 1..300, 1..300], uniform: bool) {
            let local = GPU.suggest(global, uniform);
            prop_assert!((1..=GOOD_GROUP_SIZE).contains(&product(local)));
            prop_assert!((0..3).all(|axis| local[axis] <= GPU.max_group_sides[axis].min(global[axis])));
            prop_assert!(!uniform || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])));
        }
    }

    #[test]
    fn a_coarsened_group_stands_for_several() {
        let parts = parts(&range([8, 4 * 65535 + 5, 1], [8, 1, 1]), true, [1, 4, 1]);
        let starts_and_counts: Vec<_> = parts.iter().map(|part| (part.first_group[1], part.groups[1])).collect();
        assert_eq!(starts_and_counts, [(0, 65535), (4 * 65535, 2)]);
    }

    #[test]
    fn only_wasteful_groups_are_replaced() {
        assert_eq!(GPU.retiled(&range([1_000_003, 1, 1], [1; 3])), [256, 1, 1]);
        assert_eq!(GPU.retiled(&range([4096, 4096, 1], [4, 4, 1])), [64, 4, 1]);
        assert_eq!(GPU.retiled(&range([4096, 4096, 1], [16, 16, 1])), [16, 16, 1]);
        assert_eq!(GPU.retiled(&range([132, 1, 1], [1; 3])), [1; 3]);
    }
}
