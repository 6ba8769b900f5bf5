//! Host memory for buffers. Large blocks lie in huge pages, and a few are kept for the next buffer of their size.

use std::alloc::{self, Layout};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferrocl_device::process::{PerProcess, lock};
use ferrocl_device::{Error, Resource, Result};

use crate::huge_pages::{self, HUGE_PAGE};

pub const PAGE: usize = 4096;
/// Kernels written on GPUs get away with going a little past the end of a buffer. Here that harms nothing else either.
const SLACK: usize = 256;
/// Programs such as FFmpeg keep counters in a small buffer that they never clear, as most drivers' new memory is zero.
const LARGEST_ZEROED: u64 = 64 << 10;
/// Large blocks start at different multiples of this, or their elements would compete for the same sets of each cache.
const STAGGER: usize = PAGE + 640;
const STAGGER_STEPS: usize = 13;
const SPARE_BYTES: usize = 256 << 20;

/// Zeroed pages that belong to this value alone.
pub struct Pages {
    start: usize,
    length: usize,
}

impl Pages {
    /// `alignment` is a power of two.
    pub fn new(length: usize, alignment: usize) -> Result<Self> {
        let length = length.checked_next_multiple_of(PAGE).ok_or(Error::OutOfMemory)?;
        let reserved = length.checked_add(alignment.saturating_sub(PAGE)).ok_or(Error::OutOfMemory)?;
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping disturbs nothing.
        let mapped = unsafe { libc::mmap(ptr::null_mut(), reserved, access, kind, -1, 0) };
        if mapped == libc::MAP_FAILED {
            return Err(Error::OutOfMemory);
        }
        let (mapped, start) = (mapped as usize, (mapped as usize).next_multiple_of(alignment));
        drop(Self { start: mapped, length: start - mapped });
        drop(Self { start: start + length, length: mapped + reserved - start - length });
        if alignment >= HUGE_PAGE {
            // SAFETY: the range is new and aligned, and `drop` forgets it.
            unsafe { huge_pages::request(start..start + length) };
        }
        Ok(Self { start, length })
    }

    pub fn start(&self) -> *mut u8 {
        self.start as *mut u8
    }

    pub fn length(&self) -> usize {
        self.length
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.length > 0 {
            huge_pages::forget(self.start..self.start + self.length);
            // SAFETY: the range is ours, and nothing uses it any more.
            unsafe { libc::munmap(self.start().cast(), self.length) };
        }
    }
}

/// Released pages, the oldest first. Using them again saves the system from faulting in and zeroing new ones.
fn spare() -> &'static Mutex<Vec<Pages>> {
    static SPARE: PerProcess<Mutex<Vec<Pages>>> = PerProcess::new();
    SPARE.get_or_init(Mutex::default)
}

fn spare_or_new(length: usize) -> Result<Pages> {
    let mut spare = lock(spare());
    let fits = |pages: &Pages| pages.length.checked_sub(length).is_some_and(|excess| excess <= length / 8);
    if let Some(index) = spare.iter().rposition(fits) {
        return Ok(spare.remove(index));
    }
    Pages::new(length, HUGE_PAGE).or_else(|_| {
        spare.clear();
        Pages::new(length, HUGE_PAGE)
    })
}

fn keep(pages: Pages) {
    if pages.length <= SPARE_BYTES {
        let mut spare = lock(spare());
        spare.push(pages);
        while spare.iter().map(Pages::length).sum::<usize>() > SPARE_BYTES {
            spare.remove(0);
        }
    }
}

/// Memory of any content, unless it is small.
pub struct Block {
    address: usize,
    origin: Origin,
}

enum Origin {
    Heap(Layout),
    Mapped(Option<Pages>),
}

impl Block {
    pub fn new(size: u64, alignment: u64) -> Result<Self> {
        let layout = Layout::from_size_align((size as usize).saturating_add(SLACK), alignment as usize);
        let layout = layout.map_err(|_| Error::OutOfMemory)?;
        if layout.size() < HUGE_PAGE {
            let allocate = if size <= LARGEST_ZEROED { alloc::alloc_zeroed } else { alloc::alloc };
            // SAFETY: the size is not zero.
            let address = unsafe { allocate(layout) } as usize;
            return if address == 0 {
                Err(Error::OutOfMemory)
            } else {
                Ok(Self { address, origin: Origin::Heap(layout) })
            };
        }
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let pages = spare_or_new(layout.size() + STAGGER * STAGGER_STEPS + layout.align())?;
        let offset = MADE.fetch_add(1, Ordering::Relaxed) % STAGGER_STEPS * STAGGER;
        let address = (pages.start + offset).next_multiple_of(layout.align());
        Ok(Self { address, origin: Origin::Mapped(Some(pages)) })
    }
}

impl Resource for Block {
    fn address(&self) -> u64 {
        self.address as u64
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match &mut self.origin {
            // SAFETY: the address came from `alloc` with this layout.
            Origin::Heap(layout) => unsafe { alloc::dealloc(self.address as *mut u8, *layout) },
            Origin::Mapped(pages) => pages.take().into_iter().for_each(keep),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_apart() {
        let shapes = [1, 5000, 2 << 20, 3 << 20].into_iter().flat_map(|size| [(size, 128), (size, 4096)]);
        let blocks: Vec<_> = shapes.map(|(size, align)| (Block::new(size, align).unwrap(), size, align)).collect();
        let bytes = |block: &Block, size| {
            // SAFETY: the block has this size, and one slice of it is in use at a time.
            unsafe { std::slice::from_raw_parts_mut(block.address as *mut u8, size as usize) }
        };
        for (mark, (block, size, alignment)) in (1..).zip(&blocks) {
            assert_eq!(block.address() % alignment, 0);
            bytes(block, *size).fill(mark);
        }
        for (mark, (block, size, _)) in (1..).zip(&blocks) {
            assert!(bytes(block, *size).iter().all(|&byte| byte == mark));
        }
    }

    #[test]
    fn small_blocks_start_as_zeros() {
        for size in [4, 532, LARGEST_ZEROED].repeat(4) {
            let block = Block::new(size, 128).unwrap();
            // SAFETY: the block has this size.
            let bytes = unsafe { std::slice::from_raw_parts_mut(block.address as *mut u8, size as usize) };
            assert!(bytes.iter().all(|&byte| byte == 0));
            bytes.fill(0xff);
        }
    }

    #[test]
    fn too_much_is_an_error() {
        for size in [1 << 60, u64::MAX - 100, u64::MAX] {
            assert!(matches!(Block::new(size, 128), Err(Error::OutOfMemory)));
        }
    }
}
