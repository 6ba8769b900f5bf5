//! A kernel's limits, and how a range is cut into tiles for the threads.

use ferrocl_abi::code::CpuNeeds;
use ferrocl_abi::program::Kernel;
use ferrocl_abi::target::CpuLevel;
use ferrocl_device::grid::USUAL_CPU_GROUP;
use ferrocl_device::{KernelLimits, NdRange};

use crate::description::MAX_GROUP_SIZE;

const GROUP_PRIVATE_BYTES: u64 = 1 << 30;
const LARGEST_TILE: u64 = 8192;
const TILE_PRIVATE_BYTES: u64 = 256 << 10;
const BLOCKS_PER_UNIT: u64 = 8;
const TALLEST_GANG: u64 = 16;
const TILES_PER_UNIT: u64 = 32;

pub fn product(sizes: [u64; 3]) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}

pub fn limits(kernel: &Kernel, level: CpuLevel) -> KernelLimits {
    let sub_group_size = kernel.required_sub_group_size.unwrap_or(level.lanes()).into();
    let affordable = GROUP_PRIVATE_BYTES / kernel.private_bytes.max(1);
    KernelLimits {
        max_group_size: 1 << affordable.clamp(1, MAX_GROUP_SIZE).ilog2(),
        preferred_group_multiple: sub_group_size,
        sub_group_size,
        local_bytes: kernel.local_bytes,
        private_bytes: kernel.private_bytes,
    }
}

/// The size of a tile: a work-group, or whole rows as far as the code allows.
pub fn tile_size(range: &NdRange, needs: &CpuNeeds, units: u64) -> [u64; 3] {
    let Some(sides) = needs.free_tiling else { return range.local };
    let mut block = [0, 1, 2].map(|axis| u64::from(sides[axis]).min(range.global[axis]).max(1));
    let (items, group) = (product(range.global), product(range.local));
    // A tall block only helps the cache, so it gives way until the units have enough of them.
    while block[1] > TALLEST_GANG && items < units * BLOCKS_PER_UNIT * product(block) {
        block[1] = block[1].next_power_of_two() / 2;
    }
    // A handful of long work-items, each in a group of its own, is how programs for CPUs ask for threads.
    if items == group && items <= USUAL_CPU_GROUP || items < units * product(block) {
        return range.local;
    }
    let affordable = TILE_PRIVATE_BYTES / needs.private_bytes_per_item.max(1);
    let mut room = (items / (units * TILES_PER_UNIT)).max(group.min(64)).min(LARGEST_TILE).min(affordable);
    room = (room / product(block)).max(1);
    [0, 1, 2].map(|axis| {
        let blocks = range.global[axis].div_ceil(block[axis]);
        let even = blocks.div_ceil(blocks.div_ceil(room));
        room /= even;
        (even * block[axis]).min(range.global[axis])
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn suggested(global: [u64; 3], uniform: bool, units: u64) -> [u64; 3] {
        ferrocl_device::grid::suggest_for_cpu(global, uniform, &limits(&Kernel::default(), CpuLevel::V4), units)
    }

    #[test]
    fn groups_fill_vectors_and_units() {
        assert_eq!(suggested([1 << 20, 1, 1], true, 8), [256, 1, 1]);
        assert_eq!(suggested([1920, 1080, 1], true, 8), [240, 1, 1]);
        assert_eq!(suggested([32, 1000, 1], true, 8), [32, 8, 1]);
        assert_eq!(suggested([1_000_003, 1, 1], false, 8), [256, 1, 1]);
        assert_eq!(suggested([8, 1, 1], true, 8), [1, 1, 1]);
    }

    #[test]
    fn a_tile_is_as_tall_as_its_block_if_the_range_allows() {
        let needs = CpuNeeds { free_tiling: Some([16, 128, 1]), ..CpuNeeds::default() };
        let tile = |global| tile_size(&NdRange { dimensions: 2, offset: [0; 3], global, local: [1; 3] }, &needs, 2);
        assert_eq!(tile([2048, 2048, 1]), [64, 128, 1]);
        assert_eq!(tile([1 << 20, 2, 1]), [4096, 2, 1]);
        assert_eq!(tile([64, 128, 1]), [16, 32, 1]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn sizes_are_legal(global in [1..5000_u64, 1..40, 1..4], uniform: bool, units in 1..200_u64) {
            let local = suggested(global, uniform, units);
            prop_assert!(product(local) <= USUAL_CPU_GROUP);
            let needs = CpuNeeds { free_tiling: Some([32, 2, 1]), ..CpuNeeds::default() };
            let tile = tile_size(&NdRange { dimensions: 3, offset: [0; 3], global, local }, &needs, units);
            prop_assert!(product(tile) <= LARGEST_TILE);
            for axis in 0..3 {
                prop_assert!((1..=global[axis]).contains(&local[axis]) && (1..=global[axis]).contains(&tile[axis]));
                prop_assert!(!uniform || global[axis].is_multiple_of(local[axis]));
            }
        }
    }
}
