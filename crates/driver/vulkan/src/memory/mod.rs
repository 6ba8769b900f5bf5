//! Resources: allocations between guards.

mod allocator;
mod chunk;
mod ranges;
mod types;

pub use allocator::{Allocation, Allocator};
pub use chunk::Chunk;
use ferrocl_device::{AddressedPlace, Error, GUARD_BYTES, Location, MemoryRequest, Place, Resource, Result};
pub use types::{MemoryTypes, Purpose};

use crate::driver::Logical;

/// A resource of this size starts at a multiple of it, which is enough for an image on most GPUs.
const IMAGE_ALIGNMENT: u64 = 4096;

/// The largest resource that fits a buffer of this size, whatever the heap rounds it up to.
pub fn largest_resource(buffer_bytes: u64) -> u64 {
    const STEP: u64 = 64 << 20;
    (buffer_bytes - 4 * IMAGE_ALIGNMENT) / STEP * STEP
}

pub fn allocate(logical: &'static Logical, request: MemoryRequest) -> Result<Resource> {
    let least = if request.size >= IMAGE_ALIGNMENT { IMAGE_ALIGNMENT } else { GUARD_BYTES };
    let front = least.max(request.alignment);
    let size = request.size.checked_add(front + GUARD_BYTES).ok_or(Error::OutOfMemory)?;
    let allocation = Allocation::new(logical, Purpose::Device, size, front)?;
    let (address, host_address) = (allocation.address + front, allocation.host_address());
    let resource = Resource::at(address, allocation);
    Ok(match host_address {
        Some(start) => resource.mapped_at(start + front),
        None => resource,
    })
}

/// It includes the guards.
pub fn allocation_of(resource: &Resource) -> &Allocation {
    resource.object().expect("the resource is of this device")
}

/// A box of bytes in a chunk, by its device addresses.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub chunk: &'a Chunk,
    pub place: AddressedPlace,
}

impl<'a> Region<'a> {
    pub fn row(chunk: &'a Chunk, address: u64) -> Self {
        Self { chunk, place: AddressedPlace { address, row_pitch: 0, slice_pitch: 0, on_host: false } }
    }

    /// # Panics
    /// If the place is on the host.
    pub fn of(place: &'a Place<'_>) -> Self {
        let Location::Resource(resource, _) = &place.start else { panic!("the place is on the device") };
        Self { chunk: &allocation_of(resource).chunk, place: place.addressed() }
    }

    /// Where the host finds the same bytes, if it does.
    pub fn on_host(&self) -> Option<AddressedPlace> {
        Some(AddressedPlace { address: self.chunk.host_address(self.place.address)?, on_host: true, ..self.place })
    }
}
