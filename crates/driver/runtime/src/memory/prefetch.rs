//! Moves pages of managed memory ahead of their use. They also move when they are touched, but a fault at a time, so
//! a prefetch changes only the speed.
//!
//! The program asks for one with a migration or a map. And since it usually fills new shared USM on the host, the first
//! launch that has a large allocation among its arguments takes all of it to the device.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_device::Residence;

use super::shared::Allocation;
use crate::Device;

/// Below this size, a few faults take no longer than a prefetch.
const LEAST_BYTES_AT_LAUNCH: u64 = 1 << 20;

pub(crate) struct Prefetch {
    allocation: Arc<Allocation>,
    bytes: Range<u64>,
    cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    ToHost,
    ToDevice,
    /// To the device, unless the allocation has been placed by then.
    Launch,
}

impl Prefetch {
    pub fn requested(allocation: Arc<Allocation>, bytes: Range<u64>, to_host: bool) -> Self {
        Self { allocation, bytes, cause: if to_host { Cause::ToHost } else { Cause::ToDevice } }
    }

    /// For an allocation that an argument of a launch on `device` points into.
    #[inline]
    pub fn at_launch(allocation: &Arc<Allocation>, device: &Device) -> Option<Self> {
        if allocation.residence != Residence::Managed || allocation.is_placed.load(Relaxed) {
            return None;
        }
        let bytes = allocation.bytes();
        let is_worth_it =
            bytes.end - bytes.start >= LEAST_BYTES_AT_LAUNCH && allocation.addressing == device.addressing();
        is_worth_it.then(|| Self { allocation: allocation.clone(), bytes, cause: Cause::Launch })
    }

    /// The addresses and whether they go to the host, if they are still to be moved.
    pub fn begin(&self) -> Option<(Range<u64>, bool)> {
        let was_placed = self.allocation.is_placed.swap(true, Relaxed);
        (self.cause != Cause::Launch || !was_placed).then(|| (self.bytes.clone(), self.cause == Cause::ToHost))
    }
}
