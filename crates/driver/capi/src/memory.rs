//! What all memory objects have in common, and pipes.

use ferrocl_runtime::memory::transfer::{self, Side};
use ferrocl_runtime::memory::{Kind, Rectangle};

use crate::context::{Destructor, add_destructor};
use crate::entry::enqueue;
use crate::prelude::*;

/// Three coordinates or sizes.
pub type Triple = In<[u64; 3]>;

pub fn rectangle(origin: Triple, row_pitch: u64, slice_pitch: u64) -> Result<Rectangle> {
    Ok(Rectangle { origin: origin.read()?, row_pitch, slice_pitch })
}

/// Reads an object's side into the program's memory, or writes it from there, as the type of command says.
pub fn exchange(queue: &Queue, kind: u32, blocking: cl_bool, side: Side, host_ptr: u64, at: Rectangle) -> Result<Work> {
    // SAFETY: the program keeps its memory until the command has ended.
    let host = unsafe { side.counterpart(queue, host_ptr, at) }?;
    let reads = matches!(kind, CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE);
    let (from, to) = if reads { (side, host) } else { (host, side) };
    Ok(transfer::copy(queue, kind, from, to)?.blocking(blocking != 0))
}

/// Returns the address of the map.
pub fn map(
    (queue, memory): (Ref<Queue>, Ref<Memory>),
    blocking: cl_bool,
    flags: u64,
    ending: (u32, In<Ref<Event>>, Out<Handle>),
    side: impl FnOnce(&Queue) -> Result<Side>,
) -> Result<u64> {
    let mut address = 0;
    let outcome = enqueue(queue, ending, |queue| {
        let mapped = side(queue)?.map(flags)?;
        address = mapped.address;
        Ok(mapped.work.blocking(blocking != 0))
    });
    if outcome.is_err() && address != 0 {
        memory.get()?.cancel_map(address)?;
    }
    outcome.map(|()| address)
}

pub fn read_pattern(pattern: &In<u8>, size: u64) -> Result<&[u8]> {
    transfer::check_pattern_size(size)?;
    pattern.bytes(size)
}

constructors!(
    fn clCreatePipe(context: Ref<Context>, flags: u64, packet: u32, capacity: u32, list: In<u64>) -> Result<Handle> {
        let context = context.get()?;
        ensure!(list.is_null(), CL_INVALID_VALUE, "a pipe has no properties");
        Ok(Memory::pipe(context, flags, packet, capacity)?.retain())
    }
);

reference_counting!(Memory, clRetainMemObject, clReleaseMemObject);

calls!(
    fn clSetMemObjectDestructorCallback(memory: Ref<Memory>, destructor: Destructor, data: usize) -> Result<()> {
        add_destructor(&memory.get()?.destructors, memory.0, destructor, data)
    }
);

enqueues!(
    fn clEnqueueUnmapMemObject(queue: &Queue, memory: Ref<Memory>, address: u64) -> Result<Work> {
        memory.get()?.unmap(queue, address)
    }

    fn clEnqueueMigrateMemObjects(queue: &Queue, count: u32, objects: In<Ref<Memory>>, flags: u64) -> Result<Work> {
        transfer::migrate(queue, objects.objects(count)?, flags)
    }
);

queries!(
    fn clGetMemObjectInfo(memory: Ref<Memory>, name: u32) -> Result<Info> {
        let memory = memory.get()?;
        Ok(match name {
            CL_MEM_TYPE => memory.object_type().into(),
            CL_MEM_FLAGS => memory.flags.bits().into(),
            CL_MEM_SIZE => memory.size.into(),
            CL_MEM_HOST_PTR => memory.host_pointer().into(),
            CL_MEM_MAP_COUNT => memory.map_count().into(),
            CL_MEM_REFERENCE_COUNT => memory.references().into(),
            CL_MEM_CONTEXT => (&memory.context).into(),
            CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent.as_ref().into(),
            CL_MEM_OFFSET => memory.origin().into(),
            CL_MEM_USES_SVM_POINTER => memory.uses_svm_pointer().into(),
            CL_MEM_PROPERTIES => Info::words(&memory.properties),
            CL_MEM_DEVICE_ADDRESS_EXT => Info::list(memory.device_addresses()?),
            _ => return Err(UNKNOWN_QUERY),
        })
    }

    fn clGetPipeInfo(pipe: Ref<Memory>, name: u32) -> Result<Info> {
        let Kind::Pipe(pipe) = pipe.get()?.kind else { refuse!(CL_INVALID_MEM_OBJECT, "the object is not a pipe") };
        Ok(match name {
            CL_PIPE_PACKET_SIZE => pipe.packet_size.into(),
            CL_PIPE_MAX_PACKETS => pipe.capacity.into(),
            CL_PIPE_PROPERTIES => Info::words(&[]),
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
