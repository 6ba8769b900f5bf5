//! Kernels and their launches.

mod argument;
mod signature;
mod work_size;

use std::ptr;
use std::sync::{Arc, Mutex};

use argument::Target;
pub use argument::{Argument, Bytes, Local, Null, Pointer, Untyped};
use opencl_sys::*;
use signature::Shape;
pub use signature::{AddressSpace, Parameter};
pub use work_size::WorkSize;

use crate::handle::{Handle, KernelClass};
use crate::info::{self, Property, Value, read_bytes, work_group};
use crate::queue::enqueue;
use crate::signal::lock;
use crate::{Context, Device, Error, Event, Program, Queue, Result};

/// A function that runs on a device. Each launch brings all its arguments, so threads can share a kernel.
#[derive(Clone)]
pub struct Kernel(Arc<Shared>);

struct Shared {
    handle: Handle<KernelClass>,
    context: Context,
    name: String,
    count: usize,
    parameters: Option<Vec<Parameter>>,
    /// What each parameter has last accepted. The lock also spans setting the arguments and enqueuing.
    accepted: Mutex<Vec<Shape>>,
}

wrapper!(Kernel, cl_kernel, kernel, 0.handle);

impl Kernel {
    from_raw!(cl_kernel, "Nothing else may set its arguments or launch it while this wrapper does.");

    pub(crate) fn wrap(handle: Handle<KernelClass>) -> Result<Self> {
        let count = handle.get::<u32>(CL_KERNEL_NUM_ARGS)?;
        Ok(Self(Arc::new(Shared {
            // SAFETY: the query names a context.
            context: unsafe { Context::of(&handle, CL_KERNEL_CONTEXT) }?,
            name: handle.get(CL_KERNEL_FUNCTION_NAME)?,
            count: count as usize,
            parameters: (0..count).map(|index| Parameter::read(&handle, index).ok()).collect(),
            accepted: Mutex::new(vec![Shape::Anything; count as usize]),
            handle,
        })))
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The program that it is part of.
    pub fn program(&self) -> Result<Program> {
        // SAFETY: the query names a program.
        unsafe { self.0.handle.owner(CL_KERNEL_PROGRAM) }.map(Program)
    }

    /// Its parameters. A driver need not know them for a program from a binary or from SPIR-V.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.0.parameters.as_deref()
    }

    fn work_group_bytes(&self, device: &Device, id: u32) -> Result<Vec<u8>> {
        self.0.context.check_member(device)?;
        // SAFETY: the kernel and the device are alive, and `read_bytes` passes room for `size` bytes.
        read_bytes(|size, value, needed| unsafe {
            call!(self.driver(), clGetKernelWorkGroupInfo(self.as_raw(), device.as_raw(), id, size, value, needed))
        })
    }

    /// Answers one of the queries in [`info::work_group`] for this kernel on `device`.
    pub fn work_group_info<V>(&self, device: &Device, property: Property<work_group::Kind, V>) -> Result<V> {
        (property.decode)(&self.work_group_bytes(device, property.id)?)
    }

    /// Answers one of the queries in [`info::work_group`] by its name.
    pub fn work_group_query(&self, device: &Device, name: &str) -> Result<Value> {
        let entry = info::find(work_group::TABLE, work_group::PREFIX, name)?;
        (entry.decode)(&self.work_group_bytes(device, entry.id)?)
    }

    /// Chooses work-groups that suit this kernel on `device`, and rounds `size` up to whole ones. The kernel must ignore
    /// the extra work-items.
    pub fn work_size(&self, device: &Device, size: impl Into<WorkSize>) -> Result<WorkSize> {
        /// Enough to hide latency on a GPU, and few enough to leave groups for every compute unit.
        const AMPLE: usize = 256;
        let size = size.into();
        size.check()?;
        let required = self.work_group_info(device, work_group::COMPILE_WORK_GROUP_SIZE)?;
        if let Some(required @ [(1..), ..]) = required.get(..size.global().len()) {
            return Ok(size.with_local(required).rounded_up());
        }
        let items = self.work_group_info(device, work_group::WORK_GROUP_SIZE)?.min(AMPLE);
        let multiple = self.work_group_info(device, work_group::PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?;
        Ok(size.with_groups_up_to(items, multiple, &device.info(info::device::MAX_WORK_ITEM_SIZES)?).rounded_up())
    }

    /// Fails unless the kernel has this many parameters.
    #[inline]
    pub fn check_count(&self, given: usize) -> Result<()> {
        let expected = self.0.count;
        if given == expected {
            Ok(())
        } else {
            Err(Error::ArgumentCount { kernel: self.name().into(), expected, given })
        }
    }

    /// Fails if the driver says that parameter `index` cannot take an `A`. Every launch checks this too.
    pub fn check_argument<A: Argument>(&self, index: usize) -> Result<()> {
        self.check_shape(index, A::shape_of_type())
    }

    fn check_shape(&self, index: usize, shape: Shape) -> Result<()> {
        match self.parameters().and_then(|all| all.get(index)) {
            Some(parameter) if !parameter.accepts(shape) => {
                Err(self.argument_error(index, format!("the kernel takes `{parameter}`, and was given `{shape}`")))
            }
            _ => Ok(()),
        }
    }

    #[cold]
    fn argument_error(&self, index: usize, problem: String) -> Error {
        let name = self.parameters().map(|all| all[index].name.clone());
        Error::Argument { kernel: self.name().into(), index, name, problem }
    }

    /// Starts the kernel on `size` work-items. A launch of none does nothing.
    ///
    /// # Safety
    /// A kernel is C, and on a CPU device it runs in this process: a stray write corrupts the host's memory. So with
    /// these arguments and this size it must stay within its buffers and arrays, have no data race with itself or with
    /// other commands, and bring every work-item of a group to the same barriers. It must not reach, through a pointer
    /// stored in memory, an [`Svm`](crate::Svm) that is not among its arguments. Where the driver does not know the
    /// [parameters](Self::parameters), or the source renames their types, the arguments must also be of the right kind.
    #[inline]
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        size: impl Into<WorkSize>,
        arguments: &[&dyn Argument],
    ) -> Result<Event> {
        let size = size.into();
        size.check()?;
        self.check_count(arguments.len())?;
        queue.context().check_same(&self.0.context, "the kernel")?;
        // SAFETY: the caller vouches for the launch.
        unsafe { self.bind_and_enqueue(queue, &size, arguments, &mut lock(&self.0.accepted)) }
    }

    /// Sets the first of `arguments` and recurses, so that what each one holds lives on the stack until the launch is in.
    unsafe fn bind_and_enqueue(
        &self,
        queue: &Queue,
        size: &WorkSize,
        arguments: &[&dyn Argument],
        accepted: &mut [Shape],
    ) -> Result<Event> {
        let Some((argument, rest)) = arguments.split_first() else {
            // SAFETY: all arguments are set, and the caller vouches for the launch.
            return unsafe { self.enqueue(queue, size) };
        };
        let (index, shape) = (self.0.count - arguments.len(), argument.shape());
        if accepted[index] != shape {
            self.check_shape(index, shape)?;
            accepted[index] = shape;
        }
        // SAFETY: the kernel is locked, and the caller vouches for what `check_shape` cannot tell.
        unsafe {
            let target = Target { queue, kernel: self.as_raw(), index: index as u32 };
            let _held = argument.bind(&target).map_err(|error| self.argument_error(index, error.to_string()))?;
            self.bind_and_enqueue(queue, size, rest, accepted)
        }
    }

    unsafe fn enqueue(&self, queue: &Queue, size: &WorkSize) -> Result<Event> {
        let global = size.global();
        if global.contains(&0) {
            return queue.marker();
        }
        let [offset, local] = [size.offset(), size.local()].map(|sides| sides.map_or(ptr::null(), <[_]>::as_ptr));
        // SAFETY: the sizes have as many dimensions as is said, and the caller vouches for the launch.
        unsafe {
            let (raw, dimensions) = (self.as_raw(), global.len() as u32);
            enqueue!(queue, Some(self.name()), clEnqueueNDRangeKernel(raw, dimensions, offset, global.as_ptr(), local))
        }
    }
}
