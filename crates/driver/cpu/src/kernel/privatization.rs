//! Privatization of atomic counters, as in a histogram.
//!
//! Threads that add to the same [counters](PrivatizableCounters) fight over their cache lines. So in a launch that is
//! long enough, each thread counts in a zeroed copy of the buffer, and adds that to the real one afterwards.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use ferrocl_abi::code::PrivatizableCounters;
use ferrocl_device::Span;
use ferrocl_os::clock;

/// On both sides of the copy, for kernels that stray a little outside a buffer.
const MARGIN_WORDS: usize = 512;
const LARGEST_BYTES: u64 = 2 << 20;
/// A copy is made if its thread will run this long for each word of it.
const NANOSECONDS_PER_WORD: f32 = 20.0;
/// In nanoseconds: the least time between two flushes, and what each word adds to that.
const FLUSH_INTERVAL: u64 = 1_000_000;
const FLUSH_INTERVAL_PER_WORD: u64 = 200;

/// One thread's copy. It adds itself to the buffer now and then, for a program that reads its progress through another queue, and when
/// it is dropped.
pub struct PrivatizedCounters {
    words: Vec<u64>,
    buffer: Span,
    is_wide: bool,
    flushed_at: u64,
}

impl PrivatizedCounters {
    /// Makes `pointer`, the argument's value, point into the copy. `nanoseconds` is this thread's share of the launch.
    ///
    /// # Safety
    /// The buffer must be valid for as long as the copy lives.
    pub unsafe fn new(
        counters: PrivatizableCounters,
        pointer: &mut [u8; 8],
        buffer: Span,
        nanoseconds: f32,
    ) -> Option<Self> {
        let address = u64::from_ne_bytes(*pointer);
        if !(buffer.start..buffer.end).contains(&address) {
            return None;
        }
        let bytes = Some(buffer.end - buffer.start).filter(|&bytes| bytes <= LARGEST_BYTES)?;
        let length = bytes.div_ceil(8) as usize + 2 * MARGIN_WORDS;
        if !buffer.start.is_multiple_of(8) || nanoseconds < length as f32 * NANOSECONDS_PER_WORD {
            return None;
        }
        let mut words = Vec::new();
        words.try_reserve_exact(length).ok()?;
        words.resize(length, 0);
        *pointer = (words[MARGIN_WORDS..].as_mut_ptr() as u64 + (address - buffer.start)).to_ne_bytes();
        Some(Self { words, buffer, is_wide: counters.bits == 64, flushed_at: clock::now() })
    }

    /// Only between two calls of the kernel.
    pub fn flush_if_due(&mut self) {
        let now = clock::now();
        if now - self.flushed_at >= FLUSH_INTERVAL + FLUSH_INTERVAL_PER_WORD * self.words.len() as u64 {
            self.flushed_at = now;
            self.flush();
        }
    }

    fn flush(&mut self) {
        let addresses = (self.buffer.start..self.buffer.end).step_by(8);
        for (address, word) in addresses.zip(&mut self.words[MARGIN_WORDS..]).filter(|(_, word)| **word != 0) {
            let word = std::mem::take(word);
            let fits = |address: u64, bytes: u64| address + bytes <= self.buffer.end;
            if self.is_wide && fits(address, 8) {
                // SAFETY: the counter is aligned, lies in the buffer, and is only updated atomically during the launch.
                unsafe { AtomicU64::from_ptr(address as *mut u64) }.fetch_add(word, Relaxed);
                continue;
            }
            for (address, count) in [(address, word as u32), (address + 4, (word >> 32) as u32)] {
                if count != 0 && fits(address, 4) {
                    // SAFETY: as above.
                    unsafe { AtomicU32::from_ptr(address as *mut u32) }.fetch_add(count, Relaxed);
                }
            }
        }
    }
}

impl Drop for PrivatizedCounters {
    fn drop(&mut self) {
        self.flush();
    }
}
