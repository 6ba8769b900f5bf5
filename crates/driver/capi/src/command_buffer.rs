//! `cl_khr_command_buffer`. The functions that record stand beside those that enqueue the same commands.

use ferrocl_runtime::{BufferSettings, CommandBuffer};

use crate::entry::enqueue;
use crate::prelude::*;

// The bindings have another value.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: u64 = 0x12B7;

/// What every recording starts with: the buffer, and the sync points to wait for.
pub fn read_recorder(
    recorder: Ref<CommandBuffer>,
    queue: Handle,
    wait_count: u32,
    waits: In<u32>,
) -> Result<(Arc<CommandBuffer>, Vec<u32>)> {
    let recorder = recorder.get()?;
    ensure!(queue == Handle::NULL, CL_INVALID_COMMAND_QUEUE, "a recorded command names no queue");
    let waits = waits.list(wait_count).map_err(|error| Error { code: CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, ..error })?;
    Ok((recorder, waits))
}

pub fn record(
    recorder: Ref<CommandBuffer>,
    queue: Handle,
    list: In<u64>,
    (wait_count, waits, point, mutable): (u32, In<u32>, Out<u32>, Out<Handle>),
    make: impl FnOnce(&Arc<Queue>) -> Result<Work>,
) -> Result<()> {
    let (recorder, waits) = read_recorder(recorder, queue, wait_count, waits)?;
    Properties::read(list, &[], CL_INVALID_VALUE)?;
    ensure!(mutable.is_null(), CL_INVALID_VALUE, "only a recorded launch can be changed");
    point.put(recorder.record(make(&recorder.queue)?, &waits)?);
    Ok(())
}

const ONE_QUEUE: Error = Error::new(CL_INVALID_VALUE, "a command buffer has one queue");

constructors!(
    fn clCreateCommandBufferKHR(count: u32, queues: In<Ref<Queue>>, list: In<u64>) -> Result<Handle> {
        let queue = if count == 1 { queues.read()?.get()? } else { return Err(ONE_QUEUE) };
        let known = [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR];
        let list = Properties::read(list, &known, CL_INVALID_VALUE)?;
        let [flags, asserts] = known.map(|name| list.get(name).unwrap_or(0));
        Ok(CommandBuffer::new(queue, BufferSettings { flags, asserts, listed: list.listed })?.retain())
    }
);

reference_counting!(CommandBuffer, clRetainCommandBufferKHR, clReleaseCommandBufferKHR);

calls!(
    fn clFinalizeCommandBufferKHR(buffer: Ref<CommandBuffer>) -> Result<()> {
        buffer.get()?.finalize()
    }

    fn clEnqueueCommandBufferKHR(
        count: u32,
        queues: In<Ref<Queue>>,
        buffer: Ref<CommandBuffer>,
        wait_count: u32,
        waits: In<Ref<Event>>,
        event: Out<Handle>,
    ) -> Result<()> {
        let buffer = buffer.get()?;
        let named = if count <= 1 { queues.list(count)?.pop() } else { return Err(ONE_QUEUE) };
        enqueue(named.unwrap_or_else(|| Ref::to(&buffer.queue)), (wait_count, waits, event), |queue| {
            buffer.replay(queue)
        })
    }
);

queries!(
    fn clGetCommandBufferInfoKHR(buffer: Ref<CommandBuffer>, name: u32) -> Result<Info> {
        let buffer = buffer.get()?;
        Ok(match name {
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => 1_u32.into(),
            CL_COMMAND_BUFFER_QUEUES_KHR => (&buffer.queue).into(),
            CL_COMMAND_BUFFER_CONTEXT_KHR => buffer.queue.context().into(),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => buffer.references().into(),
            CL_COMMAND_BUFFER_STATE_KHR => buffer.state().into(),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => Info::words(&buffer.settings.listed),
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
