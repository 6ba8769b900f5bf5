//! Buffers.

use ferrocl_runtime::memory::Rectangle;
use ferrocl_runtime::memory::transfer::{self, Side};

use crate::memory::{Triple, exchange, map, read_pattern, rectangle};
use crate::prelude::*;

fn create(context: Arc<Context>, list: Properties, flags: u64, size: u64, host_ptr: u64) -> Result<Handle> {
    let is_addressable = list.get(CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT).is_some_and(|value| value != 0);
    // SAFETY: the program keeps its memory for as long as the flags require.
    Ok(unsafe { Memory::buffer(context, flags, size, host_ptr, list.listed, is_addressable) }?.retain())
}

constructors!(
    fn clCreateBuffer(context: Ref<Context>, flags: u64, size: u64, host_ptr: u64) -> Result<Handle> {
        create(context.get()?, Properties { listed: Vec::new() }, flags, size, host_ptr)
    }

    fn clCreateBufferWithProperties(
        context: Ref<Context>,
        list: In<u64>,
        flags: u64,
        size: u64,
        host_ptr: u64,
    ) -> Result<Handle> {
        let context = context.get()?;
        let list = Properties::read(list, &[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT], CL_INVALID_PROPERTY)?;
        create(context, list, flags, size, host_ptr)
    }

    fn clCreateSubBuffer(buffer: Ref<Memory>, flags: u64, kind: u32, region: In<[u64; 2]>) -> Result<Handle> {
        let buffer = buffer.get()?;
        ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "unknown kind of sub-buffer");
        let [origin, size] = region.read()?;
        Ok(buffer.sub_buffer(flags, origin, size)?.retain())
    }

    fn clEnqueueMapBuffer(
        queue: Ref<Queue>,
        buffer: Ref<Memory>,
        blocking: cl_bool,
        flags: u64,
        offset: u64,
        size: u64,
        wait_count: u32,
        waits: In<Ref<Event>>,
        event: Out<Handle>,
    ) -> Result<u64> {
        map((queue, buffer), blocking, flags, (wait_count, waits, event), |queue| {
            Side::buffer(queue, buffer.get()?, offset, size)
        })
    }
);

/// A read and a write differ only in their type of command.
macro_rules! exchanges {
    ($plain:ident, $plain_kind:expr, $rectangular:ident, $rectangular_kind:expr) => {
        enqueues!(
            fn $plain(
                queue: &Queue,
                buffer: Ref<Memory>,
                blocking: cl_bool,
                offset: u64,
                size: u64,
                host_ptr: u64,
            ) -> Result<Work> {
                let side = Side::buffer(queue, buffer.get()?, offset, size)?;
                exchange(queue, $plain_kind, blocking, side, host_ptr, Rectangle::default())
            }

            fn $rectangular(
                queue: &Queue,
                buffer: Ref<Memory>,
                blocking: cl_bool,
                origin: Triple,
                host_origin: Triple,
                region: Triple,
                row_pitch: u64,
                slice_pitch: u64,
                host_row_pitch: u64,
                host_slice_pitch: u64,
                host_ptr: u64,
            ) -> Result<Work> {
                let (buffer, at) = (buffer.get()?, rectangle(origin, row_pitch, slice_pitch)?);
                let side = Side::buffer_rectangle(queue, buffer, at, region.read()?)?;
                let at = rectangle(host_origin, host_row_pitch, host_slice_pitch)?;
                exchange(queue, $rectangular_kind, blocking, side, host_ptr, at)
            }
        );
    };
}

exchanges!(clEnqueueReadBuffer, CL_COMMAND_READ_BUFFER, clEnqueueReadBufferRect, CL_COMMAND_READ_BUFFER_RECT);
exchanges!(clEnqueueWriteBuffer, CL_COMMAND_WRITE_BUFFER, clEnqueueWriteBufferRect, CL_COMMAND_WRITE_BUFFER_RECT);

recordable_enqueues!(
    #[recorded_by(clCommandCopyBufferKHR)]
    fn clEnqueueCopyBuffer(
        queue: &Queue,
        source: Ref<Memory>,
        target: Ref<Memory>,
        source_offset: u64,
        target_offset: u64,
        size: u64,
    ) -> Result<Work> {
        let (source, target) = (source.get()?, target.get()?);
        let from = Side::buffer(queue, source, source_offset, size)?;
        transfer::copy(queue, CL_COMMAND_COPY_BUFFER, from, Side::buffer(queue, target, target_offset, size)?)
    }

    #[recorded_by(clCommandCopyBufferRectKHR)]
    fn clEnqueueCopyBufferRect(
        queue: &Queue,
        source: Ref<Memory>,
        target: Ref<Memory>,
        source_origin: Triple,
        target_origin: Triple,
        region: Triple,
        source_row_pitch: u64,
        source_slice_pitch: u64,
        target_row_pitch: u64,
        target_slice_pitch: u64,
    ) -> Result<Work> {
        let side = |buffer, at| Side::buffer_rectangle(queue, buffer, at, region.read()?);
        let from = side(source.get()?, rectangle(source_origin, source_row_pitch, source_slice_pitch)?)?;
        let to = side(target.get()?, rectangle(target_origin, target_row_pitch, target_slice_pitch)?)?;
        transfer::copy(queue, CL_COMMAND_COPY_BUFFER_RECT, from, to)
    }

    #[recorded_by(clCommandFillBufferKHR)]
    fn clEnqueueFillBuffer(
        queue: &Queue,
        buffer: Ref<Memory>,
        pattern: In<u8>,
        pattern_size: u64,
        offset: u64,
        size: u64,
    ) -> Result<Work> {
        let side = Side::buffer(queue, buffer.get()?, offset, size)?;
        transfer::fill(queue, CL_COMMAND_FILL_BUFFER, side, read_pattern(&pattern, pattern_size)?)
    }
);
