//! Copies of boxes of bytes.

use ferrocl_device::rows::{flatten, rows};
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
