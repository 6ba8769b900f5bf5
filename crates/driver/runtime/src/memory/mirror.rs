//! The host's copy of a storage whose devices all have memory of their own. Maps point into it.
//!
//! Pinned memory moves fastest, but takes all its pages at once. So a mirror is pinned only when it is small, or when a
//! good part of it is needed at one time. Until then it is pageable, and takes only the pages that are used.

use std::any::Any;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use ferrocl_device::{ALIGNMENT, Block, PageableMemory, Residence, Result};

use super::domain::{Domain, Domains};

const SMALL_BYTES: u64 = 1 << 20;
/// A large mirror is pinned for a map or a transfer that takes at least one part in this many.
const PARTS: u64 = 8;

pub(super) enum Mirror {
    Pinned(Block),
    Pageable {
        /// It comes first, since it must be dropped first. It is empty if the device could not pin the memory.
        pin: OnceLock<Option<Box<dyn Any + Send + Sync>>>,
        memory: PageableMemory,
        /// It has served only to carry the storage's first content.
        is_disposable: AtomicBool,
    },
}

/// Bytes that are about to move between a mirror and the device of `domain`.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub bytes: u64,
    pub domain: Domain,
}

impl Mirror {
    pub fn pageable(size: u64, is_disposable: bool) -> Result<Self> {
        Ok(Self::Pageable {
            pin: OnceLock::new(),
            memory: PageableMemory::new(size)?,
            is_disposable: is_disposable.into(),
        })
    }

    pub fn new(domains: &Domains, size: u64, demand: Demand) -> Result<Self> {
        if (size <= SMALL_BYTES || demand.bytes >= size / PARTS)
            && domains.device(demand.domain).addressing().is_shared()
            && let Ok(pinned) = domains.allocate(demand.domain, Residence::Host, size, ALIGNMENT)
        {
            return Ok(Self::Pinned(pinned));
        }
        Self::pageable(size, false)
    }

    /// Pins a pageable mirror where it lies, if the demand is worth that.
    pub fn meet(&self, domains: &Domains, size: u64, demand: Demand) {
        if let Self::Pageable { pin, memory, is_disposable } = self {
            is_disposable.store(false, Ordering::Relaxed);
            if size > SMALL_BYTES && demand.bytes >= size / PARTS {
                // SAFETY: the pin is dropped before the memory.
                pin.get_or_init(|| unsafe { domains.device(demand.domain).backend.pin(memory, size) });
            }
        }
    }

    /// Frees the pages of the first content, once `is_stale` finds that devices have changed all of it.
    ///
    /// # Safety
    /// [`Self::meet`] must not run at the same time, and must come before any other use of the mirror.
    pub unsafe fn dispose_if(&self, is_stale: impl FnOnce() -> bool) {
        if let Self::Pageable { memory, is_disposable, .. } = self
            && is_disposable.load(Ordering::Relaxed)
            && is_stale()
        {
            is_disposable.store(false, Ordering::Relaxed);
            // SAFETY: it was never met, so it is neither pinned nor mapped.
            unsafe { memory.discard() };
        }
    }

    pub fn address(&self) -> u64 {
        match self {
            Self::Pinned(memory) => memory.known_address(),
            Self::Pageable { memory, .. } => memory.address(),
        }
    }
}
