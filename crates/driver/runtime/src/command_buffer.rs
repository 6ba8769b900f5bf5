//! Command buffers: commands that are recorded once and enqueued many times.

use std::mem;
use std::sync::{Arc, OnceLock};

use ferrocl_os::mutex::{Mutex, lock};
use opencl_sys::*;

use crate::handle::{Identity, object};
use crate::work::{Action, Recording};
use crate::{Error, Queue, Result, Work};

pub struct CommandBuffer {
    identity: Identity,
    pub queue: Arc<Queue>,
    /// As the program gave them.
    pub properties: Vec<u64>,
    state: Mutex<State>,
}

object!(CommandBuffer, CL_INVALID_COMMAND_BUFFER_KHR, "command buffer");

enum State {
    Recording(Vec<Work>),
    Executable(Arc<Recording>),
}

const FINALIZED: Error = Error::new(CL_INVALID_OPERATION, "the command buffer has been finalized");

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, properties: Vec<u64>) -> Result<Arc<Self>> {
        queue.check_on_host()?;
        let state = Mutex::new(State::Recording(Vec::new()));
        Ok(Arc::new(Self { identity: Identity::default(), queue, properties, state }))
    }

    pub fn is_executable(&self) -> bool {
        matches!(*lock(&self.state), State::Executable(_))
    }

    /// Returns the command's sync point. `work` was made for this buffer's queue.
    pub fn record(&self, work: Work, waits: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        let State::Recording(works) = &mut *lock(&self.state) else { return Err(FINALIZED) };
        let are_known = waits.iter().all(|&point| (1..=works.len()).contains(&(point as usize)));
        ensure!(are_known, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "unknown sync point");
        works.push(work);
        Ok(works.len() as cl_sync_point_khr)
    }

    pub fn finalize(&self) -> Result<()> {
        let state = &mut *lock(&self.state);
        let State::Recording(works) = state else { return Err(FINALIZED) };
        *state = State::Executable(Arc::new(Recording { works: mem::take(works), graph: OnceLock::new() }));
        Ok(())
    }

    pub fn replay(&self, queue: &Queue) -> Result<Work> {
        let State::Executable(recording) = &*lock(&self.state) else {
            refuse!(CL_INVALID_OPERATION, "the command buffer has not been finalized");
        };
        let is_same_device = Arc::ptr_eq(queue.device(), self.queue.device());
        ensure!(is_same_device, CL_INVALID_DEVICE, "the command buffer was recorded for another device");
        self.queue.context().check_same(queue.context())?;
        Ok(Work { action: Action::Replay(recording.clone()), ..Work::empty(CL_COMMAND_COMMAND_BUFFER_KHR) })
    }
}
