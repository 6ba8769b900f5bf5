//! Transfers to and from the host's memory. The host copies directly where it reaches the GPU's memory.
//!
//! Elsewhere the bytes of the box, taken as one packed sequence, pass through staging memory in pieces. The bus is
//! several times faster than one core's `memcpy`. So a large transfer has several threads, each with two slots: one is
//! on the bus while the thread works on the other.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{ptr, thread};

use ferrocl_device::rows::{flatten, rows};
use ferrocl_device::{ALIGNMENT, AddressedPlace, Extent, Fence, Place, Result, Stream};
use ferrocl_os::{cores, process};

use crate::driver::Logical;
use crate::memory::{Allocation, Purpose, Region};
use crate::stream::{Stage, VulkanStream};
use crate::transfer::{self, access};

const PIECE_BYTES: u64 = 2 << 20;
const PIECES_PER_THREAD: u64 = 2;
const MOST_THREADS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Upload,
    Download,
}

fn host_row(address: u64) -> AddressedPlace {
    AddressedPlace { address, row_pitch: 0, slice_pitch: 0, on_host: true }
}

/// At least one side is on the host.
///
/// # Safety
/// Both boxes must be valid, and no command may be using them.
pub unsafe fn copy(logical: &'static Logical, from: Place<'_>, to: Place<'_>, extent: Extent) -> Result<()> {
    // SAFETY: by the caller's promise.
    unsafe {
        match (from.is_on_host(), to.is_on_host()) {
            (true, true) => copy_on_host(from.addressed(), to.addressed(), extent),
            (true, false) => carry(logical, Direction::Upload, from.addressed(), Region::of(&to), extent)?,
            (false, _) => carry(logical, Direction::Download, to.addressed(), Region::of(&from), extent)?,
        }
    }
    Ok(())
}

/// # Safety
/// The region must have room for the bytes, and no command may be using it.
pub unsafe fn write(to: Region<'_>, bytes: &[u8]) -> Result<()> {
    let (host, extent) = (host_row(bytes.as_ptr().expose_provenance() as u64), [bytes.len() as u64, 1, 1]);
    // SAFETY: by the caller's promise.
    unsafe { carry(to.chunk.logical, Direction::Upload, host, to, extent) }
}

/// # Safety
/// The region must have so many bytes.
pub unsafe fn read(from: Region<'_>, bytes: &mut [u8]) -> Result<()> {
    let (host, extent) = (host_row(bytes.as_mut_ptr().expose_provenance() as u64), [bytes.len() as u64, 1, 1]);
    // SAFETY: by the caller's promise.
    unsafe { carry(from.chunk.logical, Direction::Download, host, from, extent) }
}

/// # Safety
/// No command may be using the allocation.
pub unsafe fn zero(allocation: &Allocation) -> Result<()> {
    let (logical, extent) = (allocation.chunk.logical, [allocation.size, 1, 1]);
    if allocation.host_address().is_some() {
        logical.check_usable()?;
        // SAFETY: by the caller's promise.
        unsafe { allocation.pointer().write_bytes(0, allocation.size as usize) };
        return Ok(());
    }
    VulkanStream::do_now(logical, |stream| {
        // SAFETY: `do_now` waits.
        stream.encode(0, |encoder| unsafe { transfer::fill(encoder, allocation.start(), extent, &[0]) })
    })
}

/// # Safety
/// The box must be valid.
pub unsafe fn fill_host(to: AddressedPlace, extent: Extent, pattern: &[u8]) {
    for row in rows(to, extent) {
        // SAFETY: by the caller's promise.
        let row = unsafe { std::slice::from_raw_parts_mut(row as *mut u8, extent[0] as usize) };
        row.chunks_exact_mut(pattern.len()).for_each(|part| part.copy_from_slice(pattern));
    }
}

/// # Safety
/// Both boxes must be valid, and share no byte.
unsafe fn copy_on_host(mut from: AddressedPlace, mut to: AddressedPlace, mut extent: Extent) {
    flatten(&mut [&mut from, &mut to], &mut extent);
    for (from, to) in rows(from, extent).zip(rows(to, extent)) {
        // SAFETY: by the caller's promise.
        unsafe { ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, extent[0] as usize) };
    }
}

/// Where some bytes of the packed sequence lie in a box: the offset of each run from the first of those bytes, its
/// address and its length.
fn runs(mut place: AddressedPlace, mut extent: Extent, bytes: Range<u64>) -> impl Iterator<Item = (u64, u64, u64)> {
    flatten(&mut [&mut place], &mut extent);
    let [width, height, _] = extent;
    (bytes.start / width..bytes.end.div_ceil(width)).map(move |row| {
        let (start, end) = (bytes.start.max(row * width), bytes.end.min((row + 1) * width));
        let address = place.address + row / height * place.slice_pitch + row % height * place.row_pitch;
        (start - bytes.start, address + start % width, end - start)
    })
}

/// # Safety
/// As for [`copy`].
unsafe fn carry(
    logical: &'static Logical,
    direction: Direction,
    host: AddressedPlace,
    device: Region<'_>,
    extent: Extent,
) -> Result<()> {
    if let Some(mapped) = device.on_host() {
        logical.check_usable()?;
        let (from, to) = if direction == Direction::Upload { (host, mapped) } else { (mapped, host) };
        // SAFETY: by the caller's promise.
        unsafe { copy_on_host(from, to, extent) };
        return Ok(());
    }
    let bytes: u64 = extent.iter().product();
    let transfer = Transfer { direction, host, device, extent, bytes, taken: 0.into() };
    let help = || {
        // The slots outlive all that the stream does, also after an error.
        let mut slots = Vec::new();
        // SAFETY: by the caller's promise.
        VulkanStream::do_now(logical, |stream| unsafe { transfer.take_part(stream, &mut slots) })
    };
    let threads = cores::count().min(MOST_THREADS).min((bytes / (PIECES_PER_THREAD * PIECE_BYTES)) as usize);
    thread::scope(|scope| {
        // Those that start take the share of any that does not.
        let helpers: Vec<_> = (1..threads).flat_map(|_| process::spawn_scoped(scope, "ferrocl-copy", help)).collect();
        let own = help();
        helpers.into_iter().map(|helper| helper.join().expect("copying does not panic")).fold(own, Result::and)
    })
}

struct Transfer<'a> {
    direction: Direction,
    host: AddressedPlace,
    device: Region<'a>,
    extent: Extent,
    bytes: u64,
    /// The bytes of the pieces that threads have taken.
    taken: AtomicU64,
}

impl Transfer<'_> {
    /// Moves pieces until none is left.
    ///
    /// # Safety
    /// As for [`copy`]. The slots must outlive the stream's commands.
    unsafe fn take_part(&self, stream: &mut VulkanStream, slots: &mut Vec<Allocation>) -> Result<()> {
        let mut on_bus: Option<(usize, Range<u64>, Arc<dyn Fence>)> = None;
        for slot in [0, 1].into_iter().cycle() {
            let start = self.taken.fetch_add(PIECE_BYTES, Ordering::Relaxed);
            let mut sent = None;
            if start < self.bytes {
                let (piece, logical) = (start..self.bytes.min(start + PIECE_BYTES), self.device.chunk.logical);
                if slots.len() == slot {
                    slots.push(Allocation::new(logical, Purpose::Staging, PIECE_BYTES.min(self.bytes), ALIGNMENT)?);
                }
                // SAFETY: the slot's last piece has arrived.
                unsafe { self.send(stream, &slots[slot], piece.clone()) }?;
                sent = Some((slot, piece, stream.fence(false)?));
            }
            if let Some((slot, piece, fence)) = std::mem::replace(&mut on_bus, sent) {
                fence.wait()?;
                if self.direction == Direction::Download {
                    // SAFETY: the piece has arrived.
                    unsafe { self.copy_on_host(&slots[slot], piece) };
                }
            }
            if on_bus.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// # Safety
    /// The slot must be idle, and stay so until the stream has moved the piece.
    unsafe fn send(&self, stream: &mut VulkanStream, slot: &Allocation, piece: Range<u64>) -> Result<()> {
        let is_upload = self.direction == Direction::Upload;
        if is_upload {
            // SAFETY: by the caller's promise.
            unsafe { self.copy_on_host(slot, piece.clone()) };
        }
        let (device, runs) = (self.device.chunk, runs(self.device.place, self.extent, piece));
        let mut recorder = stream.recorder()?;
        let encoder = recorder.encoder()?;
        encoder.order(Stage::Transfer, &[access(self.device.place, self.extent, is_upload)]);
        // SAFETY: each run lies in the box, and in the slot.
        unsafe {
            if is_upload {
                encoder.copy(&slot.chunk, device, runs.map(|(offset, at, size)| (slot.address + offset, at, size)));
            } else {
                encoder.copy(device, &slot.chunk, runs.map(|(offset, at, size)| (at, slot.address + offset, size)));
            }
        }
        recorder.send();
        Ok(())
    }

    /// # Safety
    /// The GPU must not be using the slot.
    unsafe fn copy_on_host(&self, slot: &Allocation, piece: Range<u64>) {
        for (offset, address, length) in runs(self.host, self.extent, piece) {
            let (staged, own) = (slot.pointer().wrapping_add(offset as usize), address as *mut u8);
            let (from, to) = if self.direction == Direction::Upload { (own, staged) } else { (staged, own) };
            // SAFETY: the run lies in the box, and in the slot.
            unsafe { ptr::copy_nonoverlapping(from, to, length as usize) };
        }
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn the_runs_of_a_piece_are_its_bytes(
        extent in [1..6_u64, 1..4, 1..4], gaps in [0..3_u64, 0..3], ends in [0..46_u64, 0..46],
    ) {
        let row_pitch = extent[0] + gaps[0];
        let place = AddressedPlace { row_pitch, slice_pitch: row_pitch * extent[1] + gaps[1], ..host_row(9) };
        let all: Vec<_> = rows(place, extent).flat_map(|row| row..row + extent[0]).collect();
        let [one, other] = ends.map(|end| end % all.len() as u64);
        let (piece, mut found) = (one.min(other)..one.max(other) + 1, Vec::new());
        for (offset, address, length) in runs(place, extent, piece.clone()) {
            proptest::prop_assert!(offset == found.len() as u64 && length > 0);
            found.extend(address..address + length);
        }
        proptest::prop_assert_eq!(&found[..], &all[piece.start as usize..piece.end as usize]);
    }
}
