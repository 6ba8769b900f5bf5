//! Native kernels: functions of the host program that run as commands.

use std::sync::Arc;

use ferrocl_device::Capabilities;
use ferrocl_os::mutex::{Mutex, lock};
use opencl_sys::*;

use crate::memory::storage::{Domain, Intent};
use crate::work::Action;
use crate::{Memory, Queue, Result, Work};

impl Work {
    /// `function` gets a copy of `arguments`, or null if there are none, with the address of each buffer at its offset.
    pub fn native_kernel(
        queue: &Queue,
        arguments: &[u8],
        buffers: Vec<(usize, Arc<Memory>)>,
        function: impl Fn(*mut u8) + Send + Sync + 'static,
    ) -> Result<Self> {
        let is_native = queue.device().description().can(Capabilities::NATIVE_KERNELS);
        ensure!(is_native, CL_INVALID_OPERATION, "the device runs no native kernels");
        let mut work = Self::empty(CL_COMMAND_NATIVE_KERNEL);
        let mut block = arguments.to_vec();
        for (offset, buffer) in buffers {
            buffer.check_buffer()?;
            queue.context().check_same(&buffer.context)?;
            let Some(place) = block.get_mut(offset..).and_then(<[u8]>::first_chunk_mut) else {
                refuse!(CL_INVALID_VALUE, "the place of a buffer is outside the arguments");
            };
            buffer.storage.prepare_host_copy(buffer.size, queue.scheduler.domain)?;
            *place = buffer.address(Domain::HOST)?.to_ne_bytes();
            work.uses.push(buffer.whole_use(Domain::HOST, Intent::Change));
        }
        work.note_overwrites();
        // Wide words give the block the alignment that `malloc` would.
        let word = |bytes: &[u8]| u128::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
        let words = Mutex::new(block.chunks(size_of::<u128>()).map(word).collect::<Vec<_>>());
        work.action = Action::Host(Box::new(move || {
            let mut words = lock(&words);
            function(if words.is_empty() { std::ptr::null_mut() } else { words.as_mut_ptr().cast() });
            Ok(())
        }));
        Ok(work)
    }
}
