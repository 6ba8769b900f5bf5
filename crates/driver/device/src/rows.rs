//! Boxes of bytes as rows, for a device that copies and fills by address.

use crate::{AddressedPlace, Extent};

/// The address of each row.
pub fn rows(place: AddressedPlace, [_, height, depth]: Extent) -> impl Iterator<Item = u64> {
    (0..depth).flat_map(move |z| (0..height).map(move |y| place.address + z * place.slice_pitch + y * place.row_pitch))
}

/// Describes the same bytes with as few rows and slices as possible.
pub fn flatten(places: &mut [&mut AddressedPlace], [width, height, depth]: &mut Extent) {
    for _ in 0..2 {
        if *height == 1 || places.iter().all(|place| place.row_pitch == *width) {
            (*width, *height, *depth) = (*width * *height, *depth, 1);
            for place in places.iter_mut() {
                place.row_pitch = place.slice_pitch;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bytes(place: AddressedPlace, extent: Extent) -> Vec<u64> {
        rows(place, extent).flat_map(|row| row..row + extent[0]).collect()
    }

    proptest! {
        #[test]
        fn flattening_keeps_the_bytes(extent in [1..4_u64, 1..4, 1..4], gaps in [0..2_u64, 0..2]) {
            let row_pitch = extent[0] + gaps[0];
            let slice_pitch = row_pitch * extent[1] + gaps[1];
            let place = AddressedPlace { address: 7, row_pitch, slice_pitch, on_host: false };
            let (mut flat_place, mut flat) = (place, extent);
            flatten(&mut [&mut flat_place], &mut flat);
            prop_assert_eq!(bytes(flat_place, flat), bytes(place, extent));
            prop_assert!(gaps != [0, 0] || flat[1..] == [1, 1]);
            prop_assert!(flat[1] > 1 || flat[2] == 1);
        }
    }
}
