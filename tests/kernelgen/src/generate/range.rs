//! Chooses the sizes of a launch.

use crate::features::{Feature, Features};
use crate::random::Random;
use crate::tree::Range;
use crate::variant::Device;

/// With two threads, a first launch of so many is worth private counters.
const LARGE_ITEMS: usize = 44_000;

pub fn choose(random: &mut Random, features: Features, device: Device) -> Range {
    let most_items = if features.has(Feature::Long) { 40 } else { 300 };
    loop {
        if features.has(Feature::Tiles) {
            return of_whole_groups(random);
        }
        let mut range = any(random);
        if features.has(Feature::Locks) && !features.has(Feature::Waits) && random.percent(40) {
            range.local = [1; 3];
        }
        let (items, group) = (range.global.iter().product::<usize>(), range.local.iter().product::<usize>());
        let has_sub_groups_to_wait = (device.sub_group_size + 1..=128).contains(&group);
        if items > most_items || features.has(Feature::Waits) && !has_sub_groups_to_wait {
            continue;
        }
        if features.has(Feature::Large) {
            let axis = random.below(range.dimensions.min(2));
            range.global[axis] *= LARGE_ITEMS.div_ceil(items);
        }
        return range;
    }
}

fn any(random: &mut Random) -> Range {
    let dimensions = random.pick(&[1, 1, 1, 2, 2, 3]);
    let mut range = Range { dimensions, offset: [0; 3], global: [1; 3], local: [1; 3] };
    let (ragged, shifted) = (random.percent(35), random.percent(30));
    for axis in 0..dimensions {
        let sides: &[usize] = match axis {
            0 => &[1, 2, 3, 4, 5, 7, 8, 8, 12, 16, 16, 17, 31, 32, 32, 33, 48, 64, 64, 65, 100, 128],
            _ => &[1, 2, 2, 3, 4, 4, 5, 8],
        };
        let side = random.pick(sides);
        range.local[axis] = side;
        range.global[axis] = side * random.between(1, 3) + if ragged { random.below(side) } else { 0 };
        if shifted {
            range.offset[axis] = random.pick(&[0, 1, 5, 64, 250, 65_530, (1 << 31) - 9, (1 << 32) - 21, 1 << 40]);
        }
    }
    range
}

/// Only then is a version made for the local size.
fn of_whole_groups(random: &mut Random) -> Range {
    let [across, down] = random.pick(&[[8, 8], [16, 4], [16, 2], [12, 5], [32, 2], [16, 8], [64, 1]]);
    let global = [across * random.between(1, 3), down * if down > 1 { random.between(1, 3) } else { 1 }, 1];
    Range { dimensions: if down > 1 { 2 } else { 1 }, offset: [0; 3], global, local: [across, down, 1] }
}
