//! Allocations between guards, and how they are zeroed.

use ferrocl_device::{Error, GUARD_BYTES, LARGEST_ZEROED, MemoryRequest, Residence, Resource, Result};

use crate::driver::{Context, Memory};
use crate::gpu::Gpu;

/// The bytes before the resource's address, and those of the whole allocation.
fn layout(request: MemoryRequest) -> (u64, u64) {
    let front = GUARD_BYTES.max(request.alignment);
    (front, request.size.saturating_add(front + GUARD_BYTES))
}

pub fn allocate(gpu: &'static Gpu, request: MemoryRequest) -> Result<Resource> {
    if request.residence != Residence::Host && request.size > gpu.description.limits.global_memory_bytes {
        return Err(Error::OutOfMemory);
    }
    let (front, size) = layout(request);
    let memory = Memory::new(&gpu.enter()?, size, request.alignment, request.residence)?;
    Ok(Resource::at(memory.address() + front, memory))
}

/// The context in which [`allocate`] made the resource. A reset ends both.
pub fn context_of(resource: &Resource) -> &'static Context {
    resource.object::<Memory>().expect("the resource is of this device").context
}

/// # Safety
/// [`allocate`] must have made the resource for `request`, and nothing else may be using it.
pub unsafe fn clear(gpu: &'static Gpu, resource: &Resource, request: MemoryRequest) -> Result<()> {
    let (front, size) = layout(request);
    let address = resource.known_address() - front;
    match (request.residence, request.size <= LARGEST_ZEROED) {
        (Residence::Host, _) | (Residence::Managed, true) => {
            // SAFETY: the host reaches this memory, and nothing else uses it.
            unsafe { std::ptr::write_bytes(address as *mut u8, 0, size as usize) };
            Ok(())
        }
        (Residence::Device, true) => {
            // A copy, unlike a fill, does not wait for a free multiprocessor.
            let zeros = vec![0_u8; size as usize];
            // SAFETY: both have this size, and `do_now` waits.
            gpu.do_now(|encoder| unsafe {
                encoder.stream.copy(encoder.current()?, zeros.as_ptr() as u64, address, size)
            })
        }
        (Residence::Device | Residence::Managed, false) => gpu.do_now(|encoder| {
            if request.residence == Residence::Managed {
                encoder.stream.prefetch(encoder.current()?, address, size, Some(&gpu.cuda_device))?;
            }
            // SAFETY: the allocation has this size, and `do_now` waits.
            unsafe { encoder.stream.set_bytes(encoder.current()?, address, 0, size) }
        }),
    }
}
