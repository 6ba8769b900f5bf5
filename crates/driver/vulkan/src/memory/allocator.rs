//! Sub-allocation. A driver's own allocations are slow, and there may be as few as 4096 of them.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use ash::vk;
use ferrocl_device::{Error, GUARD_BYTES, Result};
use ferrocl_os::process::lock;

use super::ranges::FreeRanges;
use super::{Chunk, MemoryTypes, Purpose, Region};
use crate::driver::{Logical, Physical};

/// Shared chunks double in size from the first to the largest.
const FIRST_CHUNK_BYTES: u64 = 4 << 20;
const LARGEST_CHUNK_BYTES: u64 = 64 << 20;
/// Anything larger has a chunk to itself.
const LARGEST_SHARING: u64 = LARGEST_CHUNK_BYTES / 4;
/// So many bytes of empty chunks are kept for each purpose.
const KEPT_BYTES: u64 = LARGEST_CHUNK_BYTES;
/// Whole steps leave no slivers for every search to pass over.
const STEP: u64 = GUARD_BYTES;

pub struct Allocator {
    pub(super) types: MemoryTypes,
    pub(super) max_chunk_bytes: u64,
    pub(super) used_bytes: [AtomicU64; vk::MAX_MEMORY_HEAPS],
    pools: [Mutex<Vec<Entry>>; 3],
}

struct Entry {
    chunk: Arc<Chunk>,
    /// Absent if one allocation has the chunk to itself.
    free: Option<FreeRanges>,
    allocations: usize,
}

impl Entry {
    fn take(&mut self, size: u64, alignment: u64) -> Option<(Arc<Chunk>, u64)> {
        let address = self.free.as_mut()?.take(size, alignment)?;
        self.allocations += 1;
        Some((self.chunk.clone(), address))
    }
}

impl Allocator {
    pub fn new(physical: &Physical) -> Self {
        let (types, max_chunk_bytes) = (MemoryTypes::of(physical), physical.max_buffer_bytes());
        Self { types, max_chunk_bytes, used_bytes: Default::default(), pools: Default::default() }
    }

    /// The chunk that holds a device address.
    pub fn find(&self, address: u64) -> Option<Arc<Chunk>> {
        let holds = |entry: &&Entry| (entry.chunk.address..entry.chunk.address + entry.chunk.size).contains(&address);
        self.pools.iter().find_map(|pool| Some(lock(pool).iter().find(holds)?.chunk.clone()))
    }

    fn free_empty_chunks(&self) {
        for pool in &self.pools {
            lock(pool).retain(|entry| entry.allocations > 0);
        }
    }
}

/// Part of a chunk. It must outlive the commands that use it.
pub struct Allocation {
    pub chunk: Arc<Chunk>,
    pub address: u64,
    pub size: u64,
    purpose: Purpose,
}

impl Allocation {
    pub fn new(logical: &'static Logical, purpose: Purpose, size: u64, alignment: u64) -> Result<Self> {
        let _entered = logical.enter()?;
        let allocator = &logical.allocator;
        if size > allocator.max_chunk_bytes {
            return Err(Error::OutOfMemory);
        }
        let (size, alignment) = (size.max(1).next_multiple_of(STEP), alignment.max(STEP));
        let (pool, least) = (&allocator.pools[purpose as usize], size + alignment);
        let mut preferred = least;
        if size <= LARGEST_SHARING {
            let mut entries = lock(pool);
            // The latest chunk is the likeliest to have room.
            if let Some((chunk, address)) = entries.iter_mut().rev().find_map(|entry| entry.take(size, alignment)) {
                return Ok(Self { chunk, address, size, purpose });
            }
            let shared: u64 = entries.iter().filter(|entry| entry.free.is_some()).map(|entry| entry.chunk.size).sum();
            preferred = shared.max(least).next_power_of_two().clamp(FIRST_CHUNK_BYTES, LARGEST_CHUNK_BYTES).max(least);
        }
        let chunk = Arc::new(match Chunk::new(logical, purpose, preferred) {
            Err(Error::OutOfMemory) => {
                allocator.free_empty_chunks();
                Chunk::new(logical, purpose, least)
            }
            outcome => outcome,
        }?);
        let mut free = FreeRanges::new(chunk.address..chunk.address + chunk.size);
        let address = free.take(size, alignment).expect("the chunk was made with room");
        lock(pool).push(Entry { chunk: chunk.clone(), free: (chunk.size > least).then_some(free), allocations: 1 });
        Ok(Self { chunk, address, size, purpose })
    }

    pub fn host_address(&self) -> Option<u64> {
        self.chunk.host_address(self.address)
    }

    /// # Panics
    /// If its purpose is one that the host does not reach.
    pub fn pointer(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.host_address().expect("the memory is mapped") as usize)
    }

    pub fn start(&self) -> Region<'_> {
        Region::row(&self.chunk, self.address)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let logical = self.chunk.logical;
        if logical.is_inherited() {
            return;
        }
        let mut entries = lock(&logical.allocator.pools[self.purpose as usize]);
        let Some(index) = entries.iter().rposition(|entry| Arc::ptr_eq(&entry.chunk, &self.chunk)) else { return };
        let entry = &mut entries[index];
        entry.allocations -= 1;
        let is_needed = match &mut entry.free {
            Some(free) => {
                free.give_back(self.address..self.address + self.size);
                let empty = entries.iter().filter(|entry| entry.allocations == 0);
                entries[index].allocations > 0 || empty.map(|entry| entry.chunk.size).sum::<u64>() <= KEPT_BYTES
            }
            None => false,
        };
        if !is_needed {
            // `self` has the last reference, so the driver frees the chunk after the lock has been given up.
            entries.remove(index);
        }
    }
}
