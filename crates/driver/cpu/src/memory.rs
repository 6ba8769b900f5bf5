//! Host memory for buffers. It starts as zeros, and large blocks lie in huge pages.

use std::alloc::{self, Layout};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferrocl_device::{Error, GUARD_BYTES, Resource, Result};

use crate::host::page_bytes;
use crate::huge_pages::{self, HUGE_PAGE};

/// Large blocks start at different multiples of this, or their elements would compete for the same sets of each cache.
const STAGGER: usize = 4096 + 640;
const STAGGER_STEPS: usize = 13;

/// Zeroed pages that belong to this value alone.
pub struct Pages {
    start: usize,
    length: usize,
}

impl Pages {
    /// `alignment` is a power of two.
    pub fn new(length: usize, alignment: usize) -> Result<Self> {
        let length = length.checked_next_multiple_of(page_bytes()).ok_or(Error::OutOfMemory)?;
        let reserved = length.checked_add(alignment.saturating_sub(page_bytes())).ok_or(Error::OutOfMemory)?;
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

/// What a block lies in. It starts as zeros.
enum Backing {
    Heap { start: usize, layout: Layout },
    Mapped(Pages),
}

impl Backing {
    fn new(length: usize) -> Result<Self> {
        if length >= HUGE_PAGE {
            return Pages::new(length, HUGE_PAGE).map(Self::Mapped);
        }
        // With no alignment to keep, this is `calloc`, which leaves fresh pages untouched.
        let layout = Layout::array::<u8>(length).or(Err(Error::OutOfMemory))?;
        // SAFETY: the length is not zero, since it includes the guards.
        let start = unsafe { alloc::alloc_zeroed(layout) } as usize;
        if start == 0 { Err(Error::OutOfMemory) } else { Ok(Self::Heap { start, layout }) }
    }

    fn start(&self) -> usize {
        match self {
            Self::Heap { start, .. } => *start,
            Self::Mapped(pages) => pages.start,
        }
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        if let Self::Heap { start, layout } = *self {
            // SAFETY: the address came from the allocator, with this layout.
            unsafe { alloc::dealloc(start as *mut u8, layout) };
        }
    }
}

/// Zeroed memory between two guards.
pub fn allocate(size: u64, alignment: u64) -> Result<Resource> {
    let mut length = size.saturating_add(2 * GUARD_BYTES + alignment) as usize;
    let mut offset = GUARD_BYTES as usize;
    if length >= HUGE_PAGE {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        length = length.saturating_add(STAGGER * STAGGER_STEPS);
        offset += MADE.fetch_add(1, Ordering::Relaxed) % STAGGER_STEPS * STAGGER;
    }
    let backing = Backing::new(length)?;
    let address = (backing.start() + offset).next_multiple_of(alignment as usize);
    Ok(Resource::at(address as u64, backing))
}

#[cfg(test)]
mod tests {
    use ferrocl_device::{Backend, Block, Heap, LARGEST_ZEROED, MemoryRequest, Owner, Residence};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    struct Guarded {
        block: Block,
        size: u64,
    }

    /// Allocates as the runtime does.
    fn allocator() -> impl Fn(u64, u64, Owner) -> Result<Block> {
        let device = crate::CpuBackend.discover(false, &[]).remove(0);
        let heap = Heap::new(&device.description().memory);
        move |size, alignment, owner| {
            heap.allocate(&*device, MemoryRequest { size, alignment, residence: Residence::Host }, owner)
        }
    }

    impl Guarded {
        /// With both guards.
        fn bytes(&mut self) -> &mut [u8] {
            let start = (self.block.known_address() - GUARD_BYTES) as *mut u8;
            // SAFETY: the block has this size and its guards.
            unsafe { std::slice::from_raw_parts_mut(start, (self.size + 2 * GUARD_BYTES) as usize) }
        }

        fn holds_only(&mut self, value: u8) -> bool {
            let bytes = self.bytes();
            bytes[0] == value && bytes[1..] == bytes[..bytes.len() - 1]
        }
    }

    fn size() -> impl Strategy<Value = u64> {
        let around = |size: u64| size - 5000..size + 5000;
        prop_oneof![1..5000_u64, around(LARGEST_ZEROED), around(HUGE_PAGE as u64), Just(300_000), Just(3 << 20)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 16, ..ProptestConfig::default() })]

        #[test]
        fn blocks_are_apart_with_their_guards_and_new_owners_find_zeros(
            shapes in prop::collection::vec((size(), 7..=12), 1..8),
        ) {
            let allocate = allocator();
            for owner in [Owner::unique(), Owner::unique()] {
                let mut blocks = Vec::new();
                for (mark, &(size, shift)) in (1..).zip(&shapes) {
                    let mut made = Guarded { block: allocate(size, 1_u64 << shift, owner).unwrap(), size };
                    prop_assert!(made.block.known_address().is_multiple_of(1_u64 << shift) && made.holds_only(0));
                    made.bytes().fill(mark);
                    blocks.push(made);
                }
                prop_assert!((1..).zip(&mut blocks).all(|(mark, block)| block.holds_only(mark)));
            }
        }
    }

    #[test]
    fn an_owner_gets_its_blocks_back_as_they_were_unless_they_are_small() {
        let (owner, allocate) = (Owner::unique(), allocator());
        let make = |size| Guarded { block: allocate(size, 128, owner).unwrap(), size };
        for (size, left) in [(4, 0), (LARGEST_ZEROED, 0), (LARGEST_ZEROED + 1, 9), (3 << 20, 9)] {
            make(size).bytes().fill(9);
            assert_eq!(make(size).bytes()[size as usize / 2], left);
        }
    }

    #[test]
    fn too_much_is_an_error() {
        for size in [1 << 60, u64::MAX - 100, u64::MAX] {
            assert!(matches!(allocator()(size, 128, Owner::DRIVER), Err(Error::OutOfMemory)));
        }
    }
}
