//! One allocation of the driver's, with a buffer over all of it.

use std::sync::atomic::Ordering;

use ash::vk::{self, BufferUsageFlags as Usage};
use ferrocl_device::{Error, Result};

use super::Purpose;
use crate::driver::Logical;

pub struct Chunk {
    pub logical: &'static Logical,
    pub buffer: vk::Buffer,
    pub memory: vk::DeviceMemory,
    pub memory_type: u32,
    /// The device address of its first byte.
    pub address: u64,
    pub size: u64,
    mapped: Option<u64>,
}

impl Chunk {
    /// The device must be entered.
    pub(super) fn new(logical: &'static Logical, purpose: Purpose, size: u64) -> Result<Self> {
        let (raw, types) = (&logical.raw, &logical.allocator.types);
        if size > logical.allocator.max_chunk_bytes {
            return Err(Error::OutOfMemory);
        }
        let usage = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS;
        // SAFETY: the size is within the limit, and the device has addresses enabled.
        let buffer = unsafe { raw.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None) };
        let (buffer, memory) = (logical.check(buffer)?, vk::DeviceMemory::null());
        let mut chunk = Self { logical, buffer, memory, memory_type: 0, address: 0, size, mapped: None };
        // SAFETY: the buffer is live.
        let needs = unsafe { raw.get_buffer_memory_requirements(buffer) };
        let mut outcome = Err(Error::OutOfMemory);
        for &index in types.suited_to(purpose).iter().filter(|&index| needs.memory_type_bits >> index & 1 == 1) {
            if outcome == Err(Error::OutOfMemory) {
                outcome = chunk.take_memory(index, needs.size);
            }
        }
        outcome?;
        // SAFETY: the memory is new, and meets the buffer's needs. A mapped purpose has types that the host can see.
        unsafe {
            logical.check(raw.bind_buffer_memory(buffer, chunk.memory, 0))?;
            chunk.address = raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer));
            if types.is_mapped(purpose) {
                let start = raw.map_memory(chunk.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
                chunk.mapped = Some(logical.check(start)?.expose_provenance() as u64);
            }
        }
        Ok(chunk)
    }

    /// Some drivers hand out more than a heap holds, and lose the device once it is used.
    fn take_memory(&mut self, memory_type: u32, size: u64) -> Result<()> {
        let (logical, heap) = (self.logical, self.heap_of(memory_type));
        let (used, limit) = (&logical.allocator.used_bytes[heap], logical.physical.memory.memory_heaps[heap].size);
        let add = |bytes: u64| bytes.checked_add(self.size).filter(|&sum| sum <= limit);
        used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).map_err(|_| Error::OutOfMemory)?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let request = vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(memory_type);
        // SAFETY: the GPU has this type.
        match unsafe { logical.raw.allocate_memory(&request.push_next(&mut flags), None) } {
            Ok(memory) => {
                (self.memory, self.memory_type) = (memory, memory_type);
                Ok(())
            }
            Err(error) => {
                used.fetch_sub(self.size, Ordering::Relaxed);
                if error == vk::Result::ERROR_TOO_MANY_OBJECTS {
                    Err(Error::OutOfMemory)
                } else {
                    logical.check(Err(error))
                }
            }
        }
    }

    fn heap_of(&self, memory_type: u32) -> usize {
        self.logical.physical.memory.memory_types[memory_type as usize].heap_index as usize
    }

    /// Where a device address lies in the buffer, and in the memory.
    pub fn offset(&self, address: u64) -> u64 {
        address - self.address
    }

    pub fn host_address(&self, address: u64) -> Option<u64> {
        self.mapped.map(|start| start + self.offset(address))
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        let Some(_entered) = self.logical.enter_if_open() else { return };
        // SAFETY: each allocation in the chunk has outlived the commands that used it.
        unsafe {
            self.logical.raw.destroy_buffer(self.buffer, None);
            self.logical.raw.free_memory(self.memory, None);
        }
        if self.memory != vk::DeviceMemory::null() {
            self.logical.allocator.used_bytes[self.heap_of(self.memory_type)].fetch_sub(self.size, Ordering::Relaxed);
        }
    }
}
