//! Copies of boxes of bytes.

use ferrocl_device::{AddressedPlace, Extent, Result};

use crate::driver::is_reachable;
use crate::staging;
use crate::stream::Encoder;

/// The copy engines take no larger pitch.
const MAX_PITCH: u64 = i32::MAX as u64;

/// # Safety
/// Both boxes must be valid until the stream has made the copy.
pub unsafe fn submit(
    encoder: &Encoder<'_>,
    mut from: AddressedPlace,
    mut to: AddressedPlace,
    mut extent: Extent,
) -> Result<()> {
    flatten(&mut [&mut from, &mut to], &mut extent);
    let [width, height, depth] = extent;
    let rows = || rows(from, extent).zip(rows(to, extent));
    let pitched = |place: AddressedPlace| (width..=MAX_PITCH).contains(&place.row_pitch);
    let stacked =
        |at: AddressedPlace| at.slice_pitch.is_multiple_of(at.row_pitch) && at.slice_pitch / at.row_pitch >= height;
    let slice = |place: AddressedPlace, index: u64| AddressedPlace {
        address: place.address + index * place.slice_pitch,
        ..place
    };
    // SAFETY: each copy stays inside the two boxes.
    unsafe {
        if from.on_host && to.on_host {
            encoder.stream.finish(encoder.current()?)?;
            for (from, to) in rows() {
                std::ptr::copy_nonoverlapping(from as *const u8, to as _, width as usize);
            }
            Ok(())
        } else if height == 1 || !pitched(from) || !pitched(to) {
            let row = |(source, target)| {
                copy_row(
                    encoder,
                    AddressedPlace { address: source, ..from },
                    AddressedPlace { address: target, ..to },
                    width,
                )
            };
            rows().try_for_each(row)
        } else if depth == 1 || stacked(from) && stacked(to) {
            encoder.stream.copy_box(encoder.current()?, from, to, extent)
        } else {
            let one = [width, height, 1];
            (0..depth).try_for_each(|index| {
                encoder.stream.copy_box(encoder.current()?, slice(from, index), slice(to, index), one)
            })
        }
    }
}

/// # Safety
/// As for [`submit`].
unsafe fn copy_row(encoder: &Encoder<'_>, from: AddressedPlace, to: AddressedPlace, bytes: u64) -> Result<()> {
    let current = encoder.current()?;
    let is_large = bytes >= staging::LEAST_BYTES;
    let pageable = |place: AddressedPlace| place.on_host && !is_reachable(current, place.address);
    // SAFETY: by the promise of `submit`'s caller.
    unsafe {
        if is_large && pageable(from) {
            staging::upload(encoder, from.address, to.address, bytes)
        } else if is_large && pageable(to) {
            staging::download(encoder, from.address, to.address, bytes)
        } else {
            encoder.stream.copy(encoder.current()?, from.address, to.address, bytes)
        }
    }
}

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
