//! Making pipes.

use std::sync::Arc;

use ferrocl_abi::launch::Pipe;
use ferrocl_device::{Command, Place};
use opencl_sys::*;

use super::storage::Storage;
use super::{Flags, Kind, Memory};
use crate::{Context, Device, Result};

impl Memory {
    pub const MAX_PIPE_PACKET_BYTES: u32 = 1 << 16;

    pub fn pipe(context: Arc<Context>, flags: cl_mem_flags, packet_size: u32, capacity: u32) -> Result<Arc<Self>> {
        const ALLOWED: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
        ensure!(context.any_device(Device::has_pipes), CL_INVALID_OPERATION, "no device has pipes");
        ensure!(flags & !ALLOWED == 0, CL_INVALID_VALUE, "a pipe cannot have these flags");
        let is_sized = (1..=Self::MAX_PIPE_PACKET_BYTES).contains(&packet_size) && capacity > 0;
        ensure!(is_sized, CL_INVALID_PIPE_SIZE, "the packet size or the capacity is out of range");
        let pipe = Pipe { packet_size, capacity };
        ensure!(context.can_allocate(pipe.bytes()), CL_MEM_OBJECT_ALLOCATION_FAILURE, "the pipe is too large");
        let storage = Storage::new(&context.domains, pipe.bytes())?;
        let header = [packet_size.to_ne_bytes(), capacity.to_ne_bytes()];
        for (pattern, size) in [(&[0][..], pipe.bytes()), (header.as_flattened(), size_of_val(&header) as u64)] {
            // SAFETY: neither fill is longer than the pipe.
            unsafe { storage.initialize(|to| Command::Fill { to: Place::row(to), extent: [size, 1, 1], pattern }) }?;
        }
        let flags = Flags::new(if flags == 0 { ALLOWED } else { flags })?;
        Ok(Arc::new(Self::new(context, Kind::Pipe(pipe), flags, Arc::new(storage))))
    }
}
