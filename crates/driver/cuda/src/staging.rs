//! Large copies to and from host memory that is not pinned.
//!
//! The bus is several times faster than one core's `memcpy`. So several threads each pass chunks through two pinned
//! buffers of their own: one is on the bus while the thread works on the other.

use std::sync::atomic::{AtomicU64, Ordering};
use std::{ptr, thread};

use ferrocl_device::{ALIGNMENT, Residence, Result};
use ferrocl_os::{cores, process};

use crate::driver::{Current, Event, LazyCurrent, Memory};
use crate::stream::Encoder;

const CHUNK_BYTES: u64 = 1 << 20;
/// Below this, the driver's own staging is as fast.
pub const LEAST_BYTES: u64 = 4 * CHUNK_BYTES;
const MOST_THREADS: usize = 8;

pub type Stage = [Slot; 2];

pub struct Slot {
    memory: Memory,
    /// The end of the last transfer that uses the memory.
    transfer: Option<Event>,
}

impl Slot {
    fn new(current: &Current) -> Result<Self> {
        Ok(Self { memory: Memory::new(current, CHUNK_BYTES, ALIGNMENT, Residence::Host)?, transfer: None })
    }

    fn wait(&mut self, encoder: &Encoder<'_>) -> Result<u64> {
        self.transfer.take().map_or(Ok(()), |transfer| transfer.wait(encoder.current()?))?;
        Ok(self.memory.address())
    }

    unsafe fn transfer(&mut self, encoder: &Encoder<'_>, from: u64, to: u64, bytes: u64) -> Result<()> {
        // SAFETY: the caller's end is valid, and the slot is not used again before the event.
        unsafe { encoder.stream.copy(encoder.current()?, from, to, bytes) }?;
        self.transfer = Some(encoder.stream.record_event(encoder.current()?, false)?);
        Ok(())
    }
}

/// The offsets and lengths of the chunks that no thread has taken yet.
struct Chunks {
    taken: AtomicU64,
    bytes: u64,
}

impl Chunks {
    fn take(&self) -> Option<(u64, u64)> {
        let offset = self.taken.fetch_add(CHUNK_BYTES, Ordering::Relaxed);
        (offset < self.bytes).then(|| (offset, CHUNK_BYTES.min(self.bytes - offset)))
    }
}

/// The host's memory has been read when this returns.
///
/// # Safety
/// Both ranges must be valid until the stream has made the copy.
pub unsafe fn upload(encoder: &Encoder<'_>, from: u64, to: u64, bytes: u64) -> Result<()> {
    share_out(encoder, bytes, |encoder, chunks, [mut slot, mut other]| {
        while let Some((offset, length)) = chunks.take() {
            let pinned = slot.wait(encoder)?;
            // SAFETY: the chunk lies in both ranges, and fits the slot.
            unsafe {
                ptr::copy_nonoverlapping((from + offset) as *const u8, pinned as _, length as usize);
                slot.transfer(encoder, pinned, to + offset, length)?;
            }
            (slot, other) = (other, slot);
        }
        Ok(())
    })
}

/// The host's memory has been written when this returns.
///
/// # Safety
/// Both ranges must be valid.
pub unsafe fn download(encoder: &Encoder<'_>, from: u64, to: u64, bytes: u64) -> Result<()> {
    share_out(encoder, bytes, |encoder, chunks, [mut slot, mut other]| {
        let mut arriving = None;
        loop {
            let next = chunks.take();
            if let Some((offset, length)) = next {
                let pinned = slot.wait(encoder)?;
                // SAFETY: the chunk lies in the range, and fits the slot.
                unsafe { slot.transfer(encoder, from + offset, pinned, length) }?;
            }
            if let Some((offset, length)) = arriving {
                // SAFETY: as above.
                unsafe {
                    ptr::copy_nonoverlapping(other.wait(encoder)? as *const u8, (to + offset) as _, length as usize)
                };
            }
            if next.is_none() {
                return Ok(());
            }
            (arriving, slot, other) = (next, other, slot);
        }
    })
}

fn share_out(
    encoder: &Encoder<'_>,
    bytes: u64,
    carry: impl Fn(&Encoder<'_>, &Chunks, [&mut Slot; 2]) -> Result<()> + Sync,
) -> Result<()> {
    let threads = cores::count().min(MOST_THREADS).min((bytes / (2 * CHUNK_BYTES)) as usize);
    let (gpu, stream, chunks) = (encoder.gpu, encoder.stream, Chunks { taken: 0.into(), bytes });
    // One thread waits for earlier commands, in place of all.
    stream.finish(encoder.current()?)?;
    let help = || {
        let cuda = &LazyCurrent::new(stream.context);
        let current = cuda.get()?;
        let encoder = Encoder { gpu, cuda, stream, recording: None };
        let make = || Ok([Slot::new(current)?, Slot::new(current)?]);
        gpu.spare_stages.lend(current, make, |stage| carry(&encoder, &chunks, stage.each_mut()))
    };
    thread::scope(|scope| {
        // Those that start take the share of any that does not.
        let helpers: Vec<_> = (1..threads).flat_map(|_| process::spawn_scoped(scope, "ferrocl-copy", help)).collect();
        let own = help();
        helpers.into_iter().map(|helper| helper.join().expect("copying does not panic")).fold(own, Result::and)
    })
}
