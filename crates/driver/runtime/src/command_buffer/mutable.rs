//! Recorded launches whose arguments and sizes can be changed between replays.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Weak};

use ferrocl_os::mutex::{Mutex, lock};
use opencl_sys::*;

use super::{CommandBuffer, NOT_FINALIZED};
use crate::handle::{Identity, Object, object};
use crate::{Kernel, Queue, Result, Work, WorkSize};

/// Its handle lasts as long as its command buffer.
pub struct MutableCommand {
    identity: Identity,
    buffer: Weak<CommandBuffer>,
    /// Among the buffer's works.
    index: usize,
    pub kernel: Arc<Kernel>,
    pub settings: DispatchSettings,
    dispatch: Mutex<Dispatch>,
}

object!(MutableCommand, CL_INVALID_MUTABLE_COMMAND_KHR, "mutable command");

pub struct DispatchSettings {
    /// What an update may change. All, if this is absent.
    pub fields: Option<cl_mutable_dispatch_fields_khr>,
    pub asserts: cl_mutable_dispatch_asserts_khr,
    /// The list of properties as the program gave it.
    pub listed: Vec<u64>,
}

/// What a launch is made from.
#[derive(Clone)]
pub struct Dispatch {
    /// A clone that only this launch has, and so the holder of its arguments.
    pub kernel: Arc<Kernel>,
    pub size: WorkSize,
}

/// Changes to one buffer's launches, of which all or none take effect.
pub struct Update<'a> {
    buffer: &'a Arc<CommandBuffer>,
    /// By index.
    changed: BTreeMap<usize, (Arc<MutableCommand>, Dispatch)>,
}

/// No device gains anything from these promises.
pub(super) fn check_asserts(asserts: cl_mutable_dispatch_asserts_khr) -> Result<()> {
    let are_known = asserts & !CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR == 0;
    ensure!(are_known, CL_INVALID_VALUE, "unknown assertion");
    Ok(())
}

impl MutableCommand {
    pub const ALL_FIELDS: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
        | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
        | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
        | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
        | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

    pub fn buffer(&self) -> Result<Arc<CommandBuffer>> {
        self.buffer.upgrade().ok_or(Self::INVALID)
    }

    pub fn size(&self) -> WorkSize {
        lock(&self.dispatch).size
    }
}

impl Dispatch {
    /// None while an argument has not been set.
    fn work(&self, queue: &Queue) -> Result<Option<Arc<Work>>> {
        if self.kernel.has_all_arguments() {
            return Ok(Some(Arc::new(self.kernel.launch(queue, &self.size)?)));
        }
        self.kernel.check_size(queue, &self.size)?;
        Ok(None)
    }
}

impl CommandBuffer {
    /// Returns the launch's sync point, and its mutable command if that `is_wanted`.
    pub fn record_launch(
        self: &Arc<Self>,
        (kernel, size): (Arc<Kernel>, WorkSize),
        settings: DispatchSettings,
        waits: &[cl_sync_point_khr],
        is_wanted: bool,
    ) -> Result<(cl_sync_point_khr, Option<Arc<MutableCommand>>)> {
        let named_fields = settings.fields.unwrap_or(0);
        ensure!(named_fields & !MutableCommand::ALL_FIELDS == 0, CL_INVALID_VALUE, "unknown field");
        check_asserts(settings.asserts)?;
        let can_count_groups = size.local.is_some() || settings.asserts | self.settings.asserts == 0;
        ensure!(can_count_groups, CL_INVALID_VALUE, "an assertion about the work-groups needs a local size");
        let dispatch = Dispatch { kernel: kernel.duplicate(), size };
        let work = dispatch.work(&self.queue)?;
        let may_wait = named_fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        ensure!(work.is_some() || may_wait, CL_INVALID_KERNEL_ARGS, "an argument has not been set");

        let mut state = lock(&self.state);
        let (index, point) = (state.works.len(), state.append(&work, waits)?);
        if !is_wanted {
            return Ok((point, None));
        }
        let (identity, buffer, dispatch) = (Identity::default(), Arc::downgrade(self), Mutex::new(dispatch));
        state.commands.push(Arc::new(MutableCommand { identity, buffer, index, kernel, settings, dispatch }));
        Ok((point, state.commands.last().cloned()))
    }

    pub fn begin_update(self: &Arc<Self>) -> Result<Update<'_>> {
        if !lock(&self.state).is_finalized {
            return Err(NOT_FINALIZED);
        }
        let is_mutable = self.settings.flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0;
        ensure!(is_mutable, CL_INVALID_OPERATION, "the command buffer was not made to be changed");
        Ok(Update { buffer: self, changed: BTreeMap::new() })
    }
}

impl Update<'_> {
    /// Gives the launch for the caller to change these `fields` of. `dimensions` is zero or those of the launch.
    pub fn edit(&mut self, command: Arc<MutableCommand>, fields: u64, dimensions: u32) -> Result<&mut Dispatch> {
        let is_own = std::ptr::eq(command.buffer.as_ptr(), Arc::as_ptr(self.buffer));
        ensure!(is_own, CL_INVALID_MUTABLE_COMMAND_KHR, "the command belongs to another command buffer");
        let are_allowed = command.settings.fields.is_none_or(|allowed| fields & !allowed == 0);
        ensure!(are_allowed, CL_INVALID_OPERATION, "the command was not recorded for this change");
        let (_, dispatch) = self.changed.entry(command.index).or_insert_with(|| {
            let Dispatch { kernel, size } = lock(&command.dispatch).clone();
            (command, Dispatch { kernel: kernel.duplicate(), size })
        });
        ensure!([0, dispatch.size.dimensions].contains(&dimensions), CL_INVALID_OPERATION, "the dimensions differ");
        Ok(dispatch)
    }

    pub fn commit(self) -> Result<()> {
        let mut changes = Vec::new();
        for (command, dispatch) in self.changed.into_values() {
            let work = dispatch.work(&self.buffer.queue)?;
            let is_alike = dispatch.size.is_uniform() == command.size().is_uniform();
            ensure!(is_alike, CL_INVALID_OPERATION, "the update changes whether the work-groups are uniform");
            changes.push((command, dispatch, work));
        }
        // What is replaced may hold the last reference to an object, and so is dropped after the lock.
        let mut state = lock(&self.buffer.state);
        for (command, dispatch, work) in &mut changes {
            mem::swap(&mut *lock(&command.dispatch), dispatch);
            mem::swap(&mut state.works[command.index], work);
        }
        state.is_updated = true;
        let _outdated = state.recording.take();
        drop(state);
        Ok(())
    }
}
