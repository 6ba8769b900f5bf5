//! The allocator above every device. It makes three promises, so that no device has to:
//!
//! - A freed block is kept for reuse. A GPU's `free` waits until it is idle, and a CPU's new pages must be faulted in.
//! - No block shows data that another [`Owner`] has released.
//! - A block of up to [`LARGEST_ZEROED`] bytes holds zeros.
//!
//! Nothing else is cleared, since on a GPU that has to wait for a free multiprocessor.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use ferrocl_os::process::{PerProcess, lock};
use serde::{Deserialize, Serialize};

use crate::{Device, Error, MemoryModel, MemoryRequest, Residence, Resource, Result};

/// Programs such as FFmpeg keep counters in a small buffer that they never clear, as most drivers' new memory is zero.
pub const LARGEST_ZEROED: u64 = 64 << 10;
const MOST_SPARE_BLOCKS: usize = 256;

/// Whose data memory holds, such as one context's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner(u64);

impl Owner {
    /// For a device's own records, which hold nothing of the program's.
    pub const DRIVER: Self = Self(0);
    const SEVERAL: Self = Self(u64::MAX);

    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The owner whose data a device's allocator may hand out again. It is one for the process, since the devices of one
/// vendor share their allocator.
static FREED_BY: AtomicU64 = AtomicU64::new(Owner::DRIVER.0);

/// A resource, in use or spare.
struct Allocation {
    request: MemoryRequest,
    owner: Owner,
    /// Whether its data can outlast it, and show in the device's next allocation.
    leaves_data: bool,
    resource: Resource,
}

impl Drop for Allocation {
    /// This runs before the resource is freed.
    fn drop(&mut self) {
        if self.leaves_data && self.owner != Owner::DRIVER {
            let before = FREED_BY.compare_exchange(Owner::DRIVER.0, self.owner.0, Ordering::SeqCst, Ordering::SeqCst);
            if before.is_err_and(|other| other != self.owner.0) {
                FREED_BY.store(Owner::SEVERAL.0, Ordering::SeqCst);
            }
        }
    }
}

/// The spare blocks of one device.
pub struct Heap {
    allocates_zeros: bool,
    max_spare_bytes: u64,
    /// The oldest come first.
    spares: PerProcess<Mutex<VecDeque<Allocation>>>,
}

impl Heap {
    pub fn new(memory: &MemoryModel) -> Arc<Self> {
        let MemoryModel { allocates_zeros, max_spare_bytes, .. } = *memory;
        Arc::new(Self { allocates_zeros, max_spare_bytes, spares: PerProcess::new() })
    }

    /// `device` must be the same on every call.
    pub fn allocate(self: &Arc<Self>, device: &dyn Device, request: MemoryRequest, owner: Owner) -> Result<Block> {
        self.take(device, request, owner, request.size <= LARGEST_ZEROED)
    }

    /// Like [`Self::allocate`], but a block of any size holds zeros.
    pub fn allocate_zeroed(
        self: &Arc<Self>,
        device: &dyn Device,
        request: MemoryRequest,
        owner: Owner,
    ) -> Result<Block> {
        self.take(device, request, owner, true)
    }

    fn take(
        self: &Arc<Self>,
        device: &dyn Device,
        request: MemoryRequest,
        owner: Owner,
        zeroed: bool,
    ) -> Result<Block> {
        let request = MemoryRequest { size: self.rounded(request.size), ..request };
        let spare = if zeroed && self.allocates_zeros { None } else { self.take_spare(device, request, owner) };
        let (mut allocation, may_be_foreign) = match spare {
            Some(spare) => {
                let is_foreign = spare.owner != owner;
                (spare, is_foreign)
            }
            None => {
                let resource = self.allocate_new(device, request)?;
                let is_own = [Owner::DRIVER.0, owner.0].contains(&FREED_BY.load(Ordering::SeqCst));
                let allocation = Allocation { request, owner, leaves_data: !self.allocates_zeros, resource };
                // Anything in the process may have used host memory before.
                (allocation, !is_own || request.residence == Residence::Host)
            }
        };
        if !self.allocates_zeros && (may_be_foreign || zeroed) {
            // SAFETY: no block has the resource yet.
            unsafe { device.clear(&allocation.resource, request) }?;
        }
        allocation.owner = owner;
        Ok(Block { heap: self.clone(), allocation: Some(allocation) })
    }

    fn spares(&self) -> MutexGuard<'_, VecDeque<Allocation>> {
        lock(self.spares.get_or_init(Mutex::default))
    }

    /// Where zeros are free, a small block is never reused: it would have to be cleared.
    fn keeps(&self, size: u64) -> bool {
        size <= self.max_spare_bytes && !(self.allocates_zeros && size <= LARGEST_ZEROED)
    }

    /// Makes similar sizes equal, so that they can share blocks. It wastes at most a sixteenth.
    fn rounded(&self, size: u64) -> u64 {
        const LEAST_STEP: u64 = 512;
        let size = size.max(1);
        if self.keeps(size) { size.next_multiple_of(LEAST_STEP.max(size.next_power_of_two() / 32)) } else { size }
    }

    /// Prefers the latest block that the owner has released itself.
    fn take_spare(&self, device: &dyn Device, request: MemoryRequest, owner: Owner) -> Option<Allocation> {
        while self.keeps(request.size) {
            let mut spares = self.spares();
            let mut index = spares.iter().rposition(|spare| spare.request == request && spare.owner == owner);
            if index.is_none() && !self.allocates_zeros {
                index = spares.iter().position(|spare| spare.request == request);
            }
            let spare = spares.remove(index?)?;
            drop(spares);
            if device.can_reuse(&spare.resource) {
                return Some(spare);
            }
        }
        None
    }

    fn allocate_new(&self, device: &dyn Device, request: MemoryRequest) -> Result<Resource> {
        match device.allocate(request) {
            Err(Error::OutOfMemory) => {
                self.spares().clear();
                device.allocate(request)
            }
            outcome => outcome,
        }
    }

    fn keep(&self, allocation: Allocation) {
        let mut spares = self.spares();
        spares.push_back(allocation);
        let mut bytes: u64 = spares.iter().map(|spare| spare.request.size).sum();
        let mut evicted = Vec::new();
        while (bytes > self.max_spare_bytes || spares.len() > MOST_SPARE_BLOCKS)
            && let Some(oldest) = spares.pop_front()
        {
            bytes -= oldest.request.size;
            evicted.push(oldest);
        }
        // Other threads need not wait while these are freed.
        drop(spares);
        drop(evicted);
    }
}

/// A resource that goes back to its heap when it is dropped.
pub struct Block {
    heap: Arc<Heap>,
    allocation: Option<Allocation>,
}

impl Deref for Block {
    type Target = Resource;

    #[inline]
    fn deref(&self) -> &Resource {
        &self.allocation.as_ref().expect("only `drop` takes the allocation").resource
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation.take_if(|allocation| self.heap.keeps(allocation.request.size)) {
            self.heap.keep(allocation);
        }
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn rounding_wastes_little_and_keeps_small_blocks_small(size in 0..1_u64 << 32, shift in 0..32) {
        let size: u64 = size >> shift;
        let rounded = Heap::new(&MemoryModel { max_spare_bytes: 1 << 30, ..Default::default() }).rounded(size);
        proptest::prop_assert!((size.max(1)..=size + (size / 16).max(512)).contains(&rounded));
        proptest::prop_assert_eq!(size <= LARGEST_ZEROED, rounded <= LARGEST_ZEROED);
    }
}
