//! Command buffers: commands that are recorded once and enqueued many times.
//!
//! A replay takes an unchanging [`Recording`]. An [update](mutable) makes later replays take a new one, so replays may
//! overlap each other and any update.

mod mutable;

use std::sync::Arc;

use ferrocl_os::mutex::{Mutex, lock};
pub use mutable::{Dispatch, DispatchSettings, MutableCommand, Update};
use opencl_sys::*;

use crate::handle::{Identity, object};
use crate::work::{Action, Recording};
use crate::{Error, Queue, Result, Work};

pub struct CommandBuffer {
    identity: Identity,
    pub queue: Arc<Queue>,
    pub settings: BufferSettings,
    state: Mutex<State>,
}

object!(CommandBuffer, CL_INVALID_COMMAND_BUFFER_KHR, "command buffer");

pub struct BufferSettings {
    pub flags: cl_command_buffer_flags_khr,
    pub asserts: cl_mutable_dispatch_asserts_khr,
    /// The list of properties as the program gave it.
    pub listed: Vec<u64>,
}

#[derive(Default)]
struct State {
    /// By sync point, from one. A launch is absent while one of its arguments has not been set.
    works: Vec<Option<Arc<Work>>>,
    /// The launches for which the program has a handle.
    commands: Vec<Arc<MutableCommand>>,
    is_finalized: bool,
    /// Made by the first replay, and again by the first after an update.
    recording: Option<Arc<Recording>>,
    is_updated: bool,
}

const FINALIZED: Error = Error::new(CL_INVALID_OPERATION, "the command buffer has been finalized");
const NOT_FINALIZED: Error = Error::new(CL_INVALID_OPERATION, "the command buffer has not been finalized");

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, settings: BufferSettings) -> Result<Arc<Self>> {
        queue.check_on_host()?;
        let known = CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR;
        ensure!(settings.flags & !known == 0, CL_INVALID_VALUE, "unknown flag");
        mutable::check_asserts(settings.asserts)?;
        Ok(Arc::new(Self { identity: Identity::default(), queue, settings, state: Mutex::default() }))
    }

    pub fn state(&self) -> cl_command_buffer_state_khr {
        match &*lock(&self.state) {
            State { is_finalized: false, .. } => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            State { works, .. } if works.iter().all(Option::is_some) => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            _ => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
        }
    }

    /// Returns the command's sync point. `work` was made for this buffer's queue.
    pub fn record(&self, work: Work, waits: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        let work = Some(Arc::new(work));
        lock(&self.state).append(&work, waits)
    }

    pub fn finalize(&self) -> Result<()> {
        let was_finalized = std::mem::replace(&mut lock(&self.state).is_finalized, true);
        if was_finalized { Err(FINALIZED) } else { Ok(()) }
    }

    pub fn replay(&self, queue: &Queue) -> Result<Work> {
        let recording = lock(&self.state).recording()?;
        let is_same_device = Arc::ptr_eq(queue.device(), self.queue.device());
        ensure!(is_same_device, CL_INVALID_DEVICE, "the command buffer was recorded for another device");
        self.queue.context().check_same(queue.context())?;
        Ok(Work { action: Action::Replay(recording), ..Work::empty(CL_COMMAND_COMMAND_BUFFER_KHR) })
    }
}

impl State {
    /// The caller keeps the work, so that a refusal drops none of its objects under the lock.
    fn append(&mut self, work: &Option<Arc<Work>>, waits: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        if self.is_finalized {
            return Err(FINALIZED);
        }
        let are_known = waits.iter().all(|&point| (1..=self.works.len()).contains(&(point as usize)));
        ensure!(are_known, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "unknown sync point");
        self.works.push(work.clone());
        Ok(self.works.len() as cl_sync_point_khr)
    }

    fn recording(&mut self) -> Result<Arc<Recording>> {
        if let Some(recording) = &self.recording {
            return Ok(recording.clone());
        }
        if !self.is_finalized {
            return Err(NOT_FINALIZED);
        }
        let Some(works) = self.works.iter().cloned().collect() else {
            refuse!(CL_INVALID_OPERATION, "an argument of a recorded launch has not been set");
        };
        Ok(self.recording.insert(Arc::new(Recording::new(works, self.is_updated))).clone())
    }
}
