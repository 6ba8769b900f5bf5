//! What the runtime tells the checker, when the program runs under `ferrocl check`. Otherwise none of this exists.

use std::sync::Arc;

use ferrocl_check::{CommandId, Effect, QueueOrder, Turn};
use opencl_sys::*;

use crate::{Event, Work};

/// The part of a [`Work`] that is for the checker.
#[derive(Default)]
pub(crate) struct Checked {
    effect: Option<Effect>,
    /// With its wait list. The works of a command buffer have none of their own.
    command: Option<(CommandId, Vec<Arc<Event>>)>,
}

impl Checked {
    /// Runs `work`, which is a command of this type.
    #[cold]
    pub fn watch<T>(&self, command_type: cl_command_type, work: impl FnOnce() -> T) -> T {
        self.as_command(|| {
            if let Some(effect) = &self.effect {
                effect.apply(function_of(command_type));
            }
            work()
        })
    }

    fn as_command<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.command {
            Some((id, waits)) => id.run(waits.iter().filter_map(|event| event.checked.get().copied()), work),
            None => work(),
        }
    }
}

/// A command that has failed before it ran ends too.
impl Drop for Checked {
    fn drop(&mut self) {
        self.as_command(|| ());
    }
}

impl Work {
    #[inline]
    pub(crate) fn note_effect(&mut self, effect: Option<Effect>) {
        if effect.is_some() {
            self.checked.get_or_insert_default().effect = effect;
        }
    }

    /// Makes the work a command of a queue.
    #[cold]
    pub(crate) fn note_order(
        &mut self,
        order: &QueueOrder,
        is_in_order: bool,
        waits: &[Arc<Event>],
        event: Option<&Event>,
    ) -> CommandId {
        let joins = matches!(self.command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && waits.is_empty();
        let id = order.enqueue(Turn { is_in_order, joins, is_barrier: self.command_type == CL_COMMAND_BARRIER });
        self.checked.get_or_insert_default().command = Some((id, waits.to_vec()));
        if let Some(event) = event {
            event.checked.get_or_init(|| id);
        }
        id
    }
}

impl Event {
    /// The program has learnt that the event has ended.
    #[inline]
    pub(crate) fn note_seen(&self) {
        if let Some(&id) = self.checked.get() {
            CommandId::see(vec![id]);
        }
    }
}

fn function_of(command_type: cl_command_type) -> &'static str {
    match command_type {
        CL_COMMAND_READ_BUFFER => "clEnqueueReadBuffer",
        CL_COMMAND_WRITE_BUFFER => "clEnqueueWriteBuffer",
        CL_COMMAND_COPY_BUFFER => "clEnqueueCopyBuffer",
        CL_COMMAND_FILL_BUFFER => "clEnqueueFillBuffer",
        CL_COMMAND_MAP_BUFFER => "clEnqueueMapBuffer",
        CL_COMMAND_READ_BUFFER_RECT => "clEnqueueReadBufferRect",
        CL_COMMAND_WRITE_BUFFER_RECT => "clEnqueueWriteBufferRect",
        CL_COMMAND_COPY_BUFFER_RECT => "clEnqueueCopyBufferRect",
        CL_COMMAND_READ_IMAGE => "clEnqueueReadImage",
        CL_COMMAND_WRITE_IMAGE => "clEnqueueWriteImage",
        CL_COMMAND_COPY_IMAGE => "clEnqueueCopyImage",
        CL_COMMAND_FILL_IMAGE => "clEnqueueFillImage",
        CL_COMMAND_MAP_IMAGE => "clEnqueueMapImage",
        CL_COMMAND_COPY_IMAGE_TO_BUFFER => "clEnqueueCopyImageToBuffer",
        CL_COMMAND_COPY_BUFFER_TO_IMAGE => "clEnqueueCopyBufferToImage",
        CL_COMMAND_UNMAP_MEM_OBJECT => "clEnqueueUnmapMemObject",
        CL_COMMAND_SVM_MEMCPY => "clEnqueueSVMMemcpy",
        CL_COMMAND_SVM_MEMFILL => "clEnqueueSVMMemFill",
        CL_COMMAND_SVM_MAP => "clEnqueueSVMMap",
        CL_COMMAND_SVM_UNMAP => "clEnqueueSVMUnmap",
        CL_COMMAND_MEMCPY_INTEL => "clEnqueueMemcpyINTEL",
        CL_COMMAND_MEMFILL_INTEL => "clEnqueueMemFillINTEL",
        _ => "a transfer",
    }
}
