//! The rules for the sizes of a launch.

use std::sync::Arc;

use ferrocl_device::{Capabilities, NdRange};
use ferrocl_os::mutex::lock;
use opencl_sys::*;
use smallvec::SmallVec;

use super::Kernel;
use crate::program::DeviceKernel;
use crate::work::{Action, Launch};
use crate::{Error, Queue, Result, Work};

/// Unused dimensions have size one and offset zero.
#[derive(Clone, Copy, Debug)]
pub struct WorkSize {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

fn volume(sides: [u64; 3]) -> Option<u64> {
    sides[0].checked_mul(sides[1])?.checked_mul(sides[2])
}

impl WorkSize {
    pub fn check_dimensions(dimensions: u32) -> Result<()> {
        ensure!((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "a launch has one to three dimensions");
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    /// Whether all work-groups have the same size, as far as the program has chosen it.
    pub(crate) fn is_uniform(&self) -> bool {
        self.local.is_none_or(|local| (0..3).all(|axis| self.global[axis].is_multiple_of(local[axis])))
    }

    fn check_range(&self) -> Result<()> {
        let ends_fit = (0..3).all(|axis| self.offset[axis].checked_add(self.global[axis]).is_some());
        ensure!(ends_fit, CL_INVALID_GLOBAL_OFFSET, "the offset and the global size overflow");
        let is_countable = self.is_empty() || volume(self.global).is_some();
        ensure!(is_countable, CL_INVALID_GLOBAL_WORK_SIZE, "there are too many work-items");
        Ok(())
    }
}

impl Kernel {
    #[inline]
    fn entry_for(&self, queue: &Queue) -> Result<&Arc<DeviceKernel>> {
        queue.context().check_same(self.context())?;
        let entry = self.entry_on(queue.device());
        entry.ok_or(Error::new(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for this device"))
    }

    fn local_size(&self, entry: &DeviceKernel, queue: &Queue, size: &WorkSize) -> Result<[u64; 3]> {
        let (signature, limits) = (entry.signature(), entry.limits(self.context())?);
        let required = signature.required_local_size.map(|sides| sides.map(u64::from));
        let device = queue.device().description();
        let is_uniform = signature.uniform_groups || !device.can(Capabilities::NON_UNIFORM_GROUPS);
        let Some(local) = size.local.or(required) else {
            let global = size.global.map(|side| side.max(1));
            return Ok(entry.code.suggest_local_size(global, is_uniform));
        };
        let is_required = required.is_none_or(|required| required == local);
        ensure!(is_required, CL_INVALID_WORK_GROUP_SIZE, "the kernel requires another local size");
        // NVIDIA's own driver tells a limit of 256 for kernels that it runs with 1024, and programs count on that.
        let most = if device.foreign.is_some() { device.limits.max_group_size } else { limits.max_group_size };
        let is_in_range = volume(local).is_some_and(|items| (1..=most).contains(&items));
        ensure!(is_in_range, CL_INVALID_WORK_GROUP_SIZE, "the work-group is empty or above the kernel's limit");
        let sides_fit = (0..3).all(|axis| local[axis] <= device.limits.max_group_sides[axis]);
        ensure!(sides_fit, CL_INVALID_WORK_ITEM_SIZE, "a side of the work-group is above the device's limit");
        let divides = !is_uniform || (0..3).all(|axis| size.global[axis].is_multiple_of(local[axis]));
        ensure!(divides, CL_INVALID_WORK_GROUP_SIZE, "the local size does not divide the global size");
        Ok(local)
    }

    /// The local size that a launch which names none gets.
    pub fn suggest_local_size(&self, queue: &Queue, size: &WorkSize) -> Result<[u64; 3]> {
        let entry = self.entry_for(queue)?;
        lock(&self.arguments).check_set()?;
        ensure!(!size.is_empty(), CL_INVALID_GLOBAL_WORK_SIZE, "the global size is zero");
        size.check_range()?;
        match entry.signature().required_local_size {
            Some(required) => Ok(required.map(u64::from)),
            None => self.local_size(entry, queue, size),
        }
    }

    /// The rules of [`Self::launch`] that do not depend on the arguments.
    pub(crate) fn check_size(&self, queue: &Queue, size: &WorkSize) -> Result<()> {
        let entry = self.entry_for(queue)?;
        size.check_range()?;
        if size.is_empty() { Ok(()) } else { self.local_size(entry, queue, size).map(drop) }
    }

    pub(crate) fn has_all_arguments(&self) -> bool {
        lock(&self.arguments).check_set().is_ok()
    }

    #[inline]
    pub fn launch(&self, queue: &Queue, size: &WorkSize) -> Result<Work> {
        let entry = self.entry_for(queue)?;
        size.check_range()?;
        let own_local_bytes = entry.limits(self.context())?.local_bytes;
        let mut work = Work::empty(CL_COMMAND_NDRANGE_KERNEL);
        let arguments = lock(&self.arguments);
        arguments.check_set()?;
        if size.is_empty() {
            return Ok(work);
        }
        let is_foreign = super::is_foreign(queue.device());
        let is_left_open = is_foreign && size.local.is_none() && entry.signature().required_local_size.is_none();
        let local = if is_left_open { [0; 3] } else { self.local_size(entry, queue, size)? };
        let local_bytes = own_local_bytes.saturating_add(arguments.local_bytes());
        let fits = local_bytes <= queue.device().description().limits.local_memory_bytes;
        ensure!(fits, CL_OUT_OF_RESOURCES, "the kernel needs more local memory than the device has");
        let mut launch = Launch {
            kernel: entry.clone(),
            range: NdRange { dimensions: size.dimensions, offset: size.offset, global: size.global, local },
            arguments: SmallVec::new(),
            local_bytes: 0,
            memory: SmallVec::new(),
            bounds: Vec::new(),
            default_queue: 0,
        };
        arguments.bind(self.signature(), entry, queue, &mut launch, &mut work)?;
        if queue.checked.is_some() {
            ferrocl_check::gpu::check_launch(entry.signature(), size.local, local_bytes, &launch.bounds);
        }
        if is_foreign {
            arguments.list_for_foreign_device(self.signature(), queue.device(), &mut launch)?;
        }
        if entry.signature().enqueues
            && let Some(default) = queue.context().default_queue(queue.device())
        {
            launch.default_queue = default.token();
            work.kept.push(default);
        }
        Ok(Work { action: Action::Launch(launch), ..work })
    }
}
