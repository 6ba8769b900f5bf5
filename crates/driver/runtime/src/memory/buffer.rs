//! Making buffers and sub-buffers.

use std::sync::Arc;

use ferrocl_device::{Command, Location, Place, Residence};
use opencl_sys::*;

use super::geometry::Area;
use super::storage::Storage;
use super::{Flags, Kind, Memory};
use crate::{Context, Device, Result};

impl Memory {
    /// `is_addressable` lets the program ask for the buffer's address on each device.
    ///
    /// # Safety
    /// `host_pointer` must be zero, or the address of `size` bytes that stay valid as long as the flags require.
    pub unsafe fn buffer(
        context: Arc<Context>,
        flags: cl_mem_flags,
        size: u64,
        host_pointer: u64,
        properties: Vec<u64>,
        is_addressable: bool,
    ) -> Result<Arc<Self>> {
        let flags = Flags::new(flags)?;
        ensure!(context.can_allocate(size), CL_INVALID_BUFFER_SIZE, "the size is zero or above the device's limit");
        flags.check_host_pointer(host_pointer)?;
        let svm = if host_pointer == 0 { None } else { context.allocations.svm_at(host_pointer) };
        let fits = svm.as_ref().is_none_or(|svm| size <= svm.bytes().end - host_pointer);
        ensure!(fits, CL_INVALID_BUFFER_SIZE, "the buffer is larger than the shared allocation behind it");
        let storage = if flags.has(CL_MEM_USE_HOST_PTR) {
            let reached = svm.filter(|svm| context.domains.all_reach(svm.domain));
            let common = reached.map(|svm| svm.residence).or((context.domains.count() == 1).then_some(Residence::Host));
            ensure!(
                common.is_some() || !is_addressable,
                CL_INVALID_OPERATION,
                "a device cannot address the host pointer"
            );
            Storage::borrowing(&context.domains, host_pointer, size, common)
        } else if is_addressable {
            Storage::addressable(&context.domains, size)?
        } else {
            Storage::new(&context.domains, size)?
        };
        if flags.has(CL_MEM_COPY_HOST_PTR) {
            let from = Area::line(host_pointer, size)?.place(Location::Host(0));
            let copy = |to| Command::Copy { from, to: Place::row(to), extent: [size, 1, 1] };
            // SAFETY: both sides have `size` bytes.
            unsafe { storage.initialize(copy) }?;
        }
        Ok(Arc::new(Self { properties, ..Self::new(context, Kind::Buffer, flags, Arc::new(storage)) }))
    }

    pub fn sub_buffer(self: Arc<Self>, flags: cl_mem_flags, origin: u64, size: u64) -> Result<Arc<Self>> {
        self.check_buffer()?;
        ensure!(self.parent.is_none(), CL_INVALID_MEM_OBJECT, "a sub-buffer cannot be split");
        let flags = self.flags.narrowed(flags)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is zero");
        self.locate(Area::line(origin, size)?)?;
        let suits = |device: &Device| origin.is_multiple_of(device.description().sub_buffer_alignment());
        ensure!(self.context.any_device(suits), CL_MISALIGNED_SUB_BUFFER_OFFSET, "the origin is not aligned");
        Ok(Arc::new(Self::part_of(self, Kind::Buffer, flags, origin, size)))
    }

    /// The buffer's address on each device of its context.
    pub fn device_addresses(&self) -> Result<Vec<u64>> {
        let properties = &self.parent.as_deref().unwrap_or(self).properties;
        let asks = |pair: &[u64]| pair[0] == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT && pair[1] != 0;
        ensure!(properties.chunks_exact(2).any(asks), CL_INVALID_OPERATION, "the buffer was made without an address");
        self.context.devices.iter().map(|device| self.address(self.context.domains.of_device(device))).collect()
    }

    /// Where an area of this object lies in its storage.
    pub(super) fn locate(&self, area: Area) -> Result<Area> {
        if area.end > self.size { Err(super::geometry::OUT_OF_BOUNDS) } else { area.moved(self.offset) }
    }
}
