//! Kernels and their launches.

use std::any::Any;
use std::ffi::CString;
use std::sync::{Arc, Mutex};

use ferrocl_abi::program::{self as abi, ArgumentKind};
use ferrocl_device::grid::Geometry;
use ferrocl_device::{Error, Features, Foreign, Kernel, KernelLimits, Launch, MemoryArgument, Result};
use ferrocl_os::process::lock;
use opencl_sys::*;

use crate::buffer::Buffer;
use crate::driver::{self, Query, Queue};
use crate::executable::Loaded;
use crate::image::Access;

pub struct WrappedKernel {
    /// Its arguments are set anew for each launch, under the lock.
    own: Mutex<driver::Kernel>,
    limits: KernelLimits,
    executable: Arc<Loaded>,
    index: usize,
}

fn malformed() -> Error {
    Error::OutOfResources("the arguments do not fit the kernel".into())
}

impl WrappedKernel {
    pub fn new(executable: Arc<Loaded>, index: usize) -> Result<Self> {
        let _hold = executable.device.enter()?;
        let name = CString::new(&*executable.description.kernels[index].name).unwrap_or_default();
        let own = executable.program.kernel(&name)?;
        // The local memory would later include that of the arguments.
        let ask = |name| own.group_info().value::<u64>(name);
        let limits = KernelLimits {
            max_group_size: ask(CL_KERNEL_WORK_GROUP_SIZE)?.max(1),
            preferred_group_multiple: ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?.max(1),
            // The driver answers all that would follow from it.
            sub_group_size: 1,
            local_bytes: ask(CL_KERNEL_LOCAL_MEM_SIZE)?,
            private_bytes: ask(CL_KERNEL_PRIVATE_MEM_SIZE)?,
        };
        Ok(Self { own: Mutex::new(own), limits, executable, index })
    }

    fn signature(&self) -> &abi::Kernel {
        &self.executable.description.kernels[self.index]
    }
}

impl Kernel for WrappedKernel {
    fn limits(&self) -> Result<KernelLimits> {
        Ok(self.limits)
    }

    /// Only a program that asks gets this. A launch leaves the choice to the driver.
    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3] {
        let KernelLimits { preferred_group_multiple: lanes, max_group_size, .. } = self.limits;
        Geometry { lanes, max_group_size, ..self.executable.device.description.geometry() }.suggest(global, uniform)
    }

    fn sub_group_info(&self, name: u32, input: &[u64]) -> Result<Option<[u64; 3]>> {
        let device = self.executable.device;
        if !device.description.has(Features::SUB_GROUPS) {
            return Ok(None);
        }
        let (_hold, own) = (device.enter()?, lock(&self.own));
        // SAFETY: only a driver of OpenCL 3 has the feature.
        let query = unsafe { own.sub_group_info(input) };
        Ok(Some(match name {
            // PoCL divides by the count.
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT if input == [0] => [0; 3],
            // A group of one row suits a program that asks for any number of dimensions.
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => match query.value(name)? {
                0 => query.value(name)?,
                row => [row, 1, 1],
            },
            _ => [query.value(name)?, 0, 0],
        }))
    }
}

fn access<'a>(memory: &'a MemoryArgument<'_>, token: Option<u64>) -> Result<Access<'a>> {
    let buffer = Buffer::of(memory.resource.as_ref().ok_or_else(malformed)?);
    Ok(Access { buffer, bytes: memory.offset..memory.offset + memory.size, token })
}

/// # Safety
/// The kernel's accesses must be valid.
pub unsafe fn launch(queue: &mut Queue, launch: &Launch<'_>) -> Result<()> {
    let kernel: &WrappedKernel = (launch.kernel as &dyn Any).downcast_ref().expect("the kernel is the device's own");
    let (device, mut own) = (kernel.executable.device, lock(&kernel.own));
    let (mut values, mut memories) = (Foreign::arguments(launch.arguments), launch.memory.iter().peekable());
    // An argument does not keep its object, so the parts are held until the launch does.
    let (mut parts, mut written) = (Vec::new(), Vec::new());
    for (index, parameter) in (0..).zip(&kernel.signature().arguments) {
        let (value, memory) = (values.next().ok_or_else(malformed)?, memories.next_if(|it| it.index == index));
        let word = || value.try_into().map(u64::from_ne_bytes).map_err(|_| malformed());
        match (parameter.kind, memory) {
            // SAFETY: the driver has described the argument as a value.
            (ArgumentKind::Value { .. }, _) => unsafe { own.set_bytes(index, value) }?,
            // Before OpenCL 3.1, a local argument cannot be empty.
            (ArgumentKind::Local, _) => own.set_local(index, word()?.max(1))?,
            (ArgumentKind::Sampler, _) => own.set_sampler(index, &*device.sampler(word()?)?)?,
            (ArgumentKind::Global | ArgumentKind::Constant, None) => own.set_memory(index, None)?,
            (kind, Some(memory)) => {
                let token = if matches!(kind, ArgumentKind::Image { .. }) { Some(word()?) } else { None };
                let access = access(memory, token)?;
                let mut part = access.prepare(queue)?;
                let is_too_large = access.buffer.size > device.description.limits.constant_buffer_bytes;
                if part.is_none() && (memory.offset > 0 || (kind == ArgumentKind::Constant && is_too_large)) {
                    part = Some(access.buffer.part(access.bytes.clone())?);
                }
                own.set_memory(index, Some(part.as_deref().unwrap_or(&access.buffer.memory)))?;
                parts.extend(part);
                if memory.may_write {
                    written.push(access);
                }
            }
            (_, None) => return Err(malformed()),
        }
    }
    // SAFETY: every argument has just been set to a live object, and the caller vouches for the accesses.
    unsafe { queue.launch(&own, &launch.range) }?;
    written.iter().for_each(Access::note_write);
    Ok(())
}
