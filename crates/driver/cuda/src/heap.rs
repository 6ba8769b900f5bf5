//! Keeps freed memory for reuse, since the driver's `free` waits until the whole GPU is idle.
//!
//! Memory is cleared only if it may hold another owner's data, since clearing has to wait for a free multiprocessor.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::{mem, ptr};

use ferrocl_device::{Error, GUARD_BYTES, LARGEST_ZEROED, MemoryRequest, Owner, Residence, Resource, Result};
use ferrocl_os::process::lock;

use crate::driver::{Context, Current, Memory};
use crate::gpu::Gpu;

const MOST_SPARE_BLOCKS: usize = 256;
const MOST_SPARE_BYTES: u64 = 1 << 30;
/// The spare blocks take at most this part of the GPU's memory.
const SPARE_PART: u64 = 16;

/// Whose data the driver's allocator may hand out again.
static FREED_BY: Mutex<FreedBy> = Mutex::new(FreedBy::Nobody);

#[derive(Clone, Copy, PartialEq, Eq)]
enum FreedBy {
    Nobody,
    Only(Owner),
    Several,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Kind {
    /// With the guards.
    size: u64,
    alignment: u64,
    residence: Residence,
}

struct Allocation {
    kind: Kind,
    owner: Owner,
    memory: Memory,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mut freed_by = lock(&FREED_BY);
        if self.owner != Owner::DRIVER && *freed_by != FreedBy::Only(self.owner) {
            *freed_by = if *freed_by == FreedBy::Nobody { FreedBy::Only(self.owner) } else { FreedBy::Several };
        }
    }
}

/// The oldest come first.
#[derive(Default)]
pub struct Heap(Mutex<VecDeque<Allocation>>);

impl Heap {
    /// Prefers one that the owner has released itself.
    fn take(&self, current: &Current, kind: Kind, owner: Owner) -> Option<Allocation> {
        let mut spares = lock(&self.0);
        spares.retain(|spare| ptr::eq(spare.memory.context, current.context));
        let own = spares.iter().rposition(|spare| spare.kind == kind && spare.owner == owner);
        own.or_else(|| spares.iter().position(|spare| spare.kind == kind)).and_then(|index| spares.remove(index))
    }
}

/// Memory as [`Device::allocate`](ferrocl_device::Device::allocate) promises it.
pub struct Block {
    gpu: &'static Gpu,
    pub context: &'static Context,
    address: u64,
    allocation: Option<Allocation>,
}

impl Block {
    pub fn new(gpu: &'static Gpu, request: MemoryRequest) -> Result<Self> {
        let MemoryRequest { size, alignment, residence, owner } = request;
        let front = GUARD_BYTES.max(alignment);
        let kind = Kind { size: rounded(size).saturating_add(front + GUARD_BYTES), alignment, residence };
        let current = &gpu.enter()?;
        let (mut allocation, is_foreign) = match gpu.heap.take(current, kind, owner) {
            Some(spare) => {
                let is_foreign = spare.owner != owner;
                (spare, is_foreign)
            }
            None => {
                let memory = allocate(gpu, current, kind)?;
                let is_own = [FreedBy::Nobody, FreedBy::Only(owner)].contains(&lock(&FREED_BY));
                (Allocation { kind, owner, memory }, !is_own || residence == Residence::Host)
            }
        };
        if is_foreign || size <= LARGEST_ZEROED {
            clear(gpu, &allocation, size <= LARGEST_ZEROED)?;
        }
        allocation.owner = owner;
        let address = allocation.memory.address() + front;
        Ok(Self { gpu, context: current.context, address, allocation: Some(allocation) })
    }
}

fn allocate(gpu: &'static Gpu, current: &Current, kind: Kind) -> Result<Memory> {
    let make = || Memory::new(current, kind.size, kind.alignment, kind.residence);
    match make() {
        Err(Error::OutOfMemory) => {
            lock(&gpu.heap.0).clear();
            make()
        }
        other => other,
    }
}

fn clear(gpu: &'static Gpu, allocation: &Allocation, is_small: bool) -> Result<()> {
    let (address, Kind { size, residence, .. }) = (allocation.memory.address(), allocation.kind);
    match (residence, is_small) {
        (Residence::Host, _) | (Residence::Managed, true) => {
            // SAFETY: the host reaches this memory, and nothing else uses it yet.
            unsafe { ptr::write_bytes(address as *mut u8, 0, size as usize) };
            Ok(())
        }
        (Residence::Device, true) => {
            // A copy, unlike a fill, does not wait for a free multiprocessor.
            let zeros = vec![0_u8; size as usize];
            // SAFETY: both have this size, and `do_now` waits.
            gpu.do_now(|work| unsafe { work.queue.copy(work.current()?, zeros.as_ptr() as u64, address, size) })
        }
        (Residence::Device | Residence::Managed, false) => gpu.do_now(|work| {
            if residence == Residence::Managed {
                work.queue.prefetch(work.current()?, address, size, Some(&gpu.card))?;
            }
            // SAFETY: the allocation has this size, and `do_now` waits.
            unsafe { work.queue.set_bytes(work.current()?, address, 0, size) }
        }),
    }
}

/// Similar sizes become equal, and waste at most a sixteenth.
fn rounded(size: u64) -> u64 {
    const LEAST_STEP: u64 = 512;
    if size > MOST_SPARE_BYTES {
        size
    } else {
        size.max(1).next_multiple_of(LEAST_STEP.max(size.next_power_of_two() / 32))
    }
}

impl Resource for Block {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.context.is_gone() {
            // In a forked child, a thread that is not there may hold the locks.
            return mem::forget(self.allocation.take());
        }
        // A buffer of just this size is kept too, with its guards.
        let limit = MOST_SPARE_BYTES.min(self.gpu.description.global_memory_bytes / SPARE_PART) + 2 * GUARD_BYTES;
        let Some(allocation) = self.allocation.take().filter(|it| it.kind.size <= limit) else { return };
        let mut spares = lock(&self.gpu.heap.0);
        spares.push_back(allocation);
        let mut bytes = 0;
        let fits = |spare: &&Allocation| {
            bytes += spare.kind.size;
            bytes <= limit
        };
        let excess = spares.len() - spares.iter().rev().take(MOST_SPARE_BLOCKS).take_while(fits).count();
        let oldest: Vec<_> = spares.drain(..excess).collect();
        // Other threads need not wait while these are freed.
        drop(spares);
        drop(oldest);
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn rounding_wastes_little(size in 0..1_u64 << 32, shift in 0..32) {
        let size: u64 = size >> shift;
        proptest::prop_assert!((size.max(1)..=size + (size / 16).max(512)).contains(&rounded(size)));
    }
}
