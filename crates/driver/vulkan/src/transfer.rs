//! Copies and fills within the GPU's memory. Vulkan copies runs of bytes and fills with words, and all else is made of
//! those, so that no transfer waits for a compiler.

use ferrocl_device::rows::{flatten, rows};
use ferrocl_device::{AddressedPlace, Command, Extent, Result, Span};

use crate::memory::Region;
use crate::stream::{Access, Encoder, Stage};

/// That of a modest GPU.
const BYTES_PER_NANOSECOND: u64 = 32;
/// A pattern is uploaded as a seed of about this size, which is then doubled until it is a block of about that size.
const SEED_BYTES: u64 = 4096;
const BLOCK_BYTES: u64 = 4 << 20;

/// In nanoseconds. It is zero for a launch.
pub fn expected_time(command: &Command<'_>) -> u64 {
    match command {
        Command::Copy { extent, .. } | Command::Fill { extent, .. } => {
            extent.iter().product::<u64>() / BYTES_PER_NANOSECOND
        }
        Command::Launch(_) => 0,
    }
}

/// From the first byte of a box to its last.
pub fn access(place: AddressedPlace, [width, height, depth]: Extent, writes: bool) -> Access {
    let end = place.address + (depth - 1) * place.slice_pitch + (height - 1) * place.row_pitch + width;
    Access { span: Span { start: place.address, end }, writes }
}

/// # Safety
/// The command must be a copy or a fill of the GPU's memory, which must be valid until the GPU has done it.
pub unsafe fn encode(encoder: &mut Encoder, command: &Command<'_>) -> Result<()> {
    // SAFETY: by the caller's promise.
    unsafe {
        match command {
            Command::Copy { from, to, extent } => {
                copy(encoder, Region::of(from), Region::of(to), *extent);
                Ok(())
            }
            Command::Fill { to, extent, pattern } => fill(encoder, Region::of(to), *extent, pattern),
            Command::Launch(_) => unreachable!("a launch is no transfer"),
        }
    }
}

/// # Safety
/// Both boxes must be valid until the GPU has made the copy, and share no byte.
unsafe fn copy(encoder: &mut Encoder, mut from: Region<'_>, mut to: Region<'_>, mut extent: Extent) {
    flatten(&mut [&mut from.place, &mut to.place], &mut extent);
    encoder.order(Stage::Transfer, &[access(from.place, extent, false), access(to.place, extent, true)]);
    let runs = rows(from.place, extent).zip(rows(to.place, extent)).map(|(from, to)| (from, to, extent[0]));
    // SAFETY: by the caller's promise.
    unsafe { encoder.copy(from.chunk, to.chunk, runs) };
}

/// # Safety
/// The box must be valid until the GPU has filled it.
pub unsafe fn fill(encoder: &mut Encoder, mut to: Region<'_>, mut extent: Extent, pattern: &[u8]) -> Result<()> {
    flatten(&mut [&mut to.place], &mut extent);
    let ([width, height, _], start) = (extent, to.place.address);
    encoder.order(Stage::Transfer, &[access(to.place, extent, true)]);
    let is_of_words = pattern.iter().cycle().skip(4).zip(pattern).all(|(later, byte)| later == byte);
    if height == 1 && is_of_words && (to.chunk.offset(start) | width).is_multiple_of(4) {
        let word = u32::from_ne_bytes(std::array::from_fn(|index| pattern[index % pattern.len()]));
        // SAFETY: these are the bytes of the box.
        unsafe { encoder.fill(to.chunk, start, width, word) };
        return Ok(());
    }

    let mut filled = width.min(SEED_BYTES.next_multiple_of(pattern.len() as u64));
    let (seeds, seed) = encoder.upload(&pattern.repeat(filled as usize / pattern.len()))?;
    let seeds = seeds.clone();
    if filled == width {
        // SAFETY: the encoder keeps the seed, and each run is one row of the box.
        unsafe { encoder.copy(&seeds, to.chunk, rows(to.place, extent).map(|row| (seed, row, width))) };
        return Ok(());
    }
    // SAFETY: the encoder keeps the seed. Each other run is from the start of the box to a later part of it.
    unsafe {
        encoder.copy(&seeds, to.chunk, [(seed, start, filled)].into_iter());
        while filled < width.min(BLOCK_BYTES) {
            let length = filled.min(width - filled);
            copy(encoder, Region::row(to.chunk, start), Region::row(to.chunk, start + filled), [length, 1, 1]);
            filled += length;
        }
        let blocks = |row| (0..width).step_by(filled as usize).map(move |at| (start, row + at, filled.min(width - at)));
        encoder.order(Stage::Transfer, &[access(to.place, extent, true)]);
        encoder.copy(to.chunk, to.chunk, rows(to.place, extent).flat_map(blocks).skip(1));
    }
    Ok(())
}
