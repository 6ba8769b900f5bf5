//! Kernels and their launches.

use ferrocl_abi::program::{Access, ArgumentKind};
use ferrocl_device::KernelLimits;
use ferrocl_runtime::{ArgumentValue, WorkSize};

use crate::prelude::*;

pub fn read_size(dimensions: u32, offset: In<u64>, global: In<u64>, local: In<u64>) -> Result<WorkSize> {
    WorkSize::check_dimensions(dimensions)?;
    let read = |sides: In<u64>, unused| {
        let side = |axis| if axis < dimensions as usize { sides.at(axis) } else { Ok(unused) };
        Some([side(0).ok()?, side(1).ok()?, side(2).ok()?])
    };
    let (offset, global) = (read(offset, 0).unwrap_or_default(), read(global, 1).unwrap_or_default());
    Ok(WorkSize { dimensions, offset, global, local: read(local, 1) })
}

fn read_argument(kind: ArgumentKind, size: u64, value: &In<u8>) -> Result<ArgumentValue<'_>> {
    const NO_VALUE: Error = Error::new(CL_INVALID_ARG_VALUE, "the value is null");
    const BAD_SIZE: Error = Error::new(CL_INVALID_ARG_SIZE, "the argument has another size");
    let handle = || {
        let is_sized = size == size_of::<Handle>() as u64;
        if is_sized { Ok(value.cast::<Handle>().read().unwrap_or_default()) } else { Err(BAD_SIZE) }
    };
    Ok(match kind {
        ArgumentKind::Value { .. } if value.is_null() => return Err(NO_VALUE),
        ArgumentKind::Value { .. } => ArgumentValue::Bytes(value.bytes(size).or(Err(BAD_SIZE))?),
        ArgumentKind::Local => {
            ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "a local argument takes no value");
            ArgumentValue::Local(size)
        }
        ArgumentKind::Sampler => ArgumentValue::Sampler(handle()?.get()?),
        ArgumentKind::Queue => {
            ArgumentValue::Queue(handle()?.get().map_err(|error| Error { code: CL_INVALID_DEVICE_QUEUE, ..error })?)
        }
        _ => ArgumentValue::Memory(
            Some(handle()?).filter(|&handle| handle != Handle::NULL).map(Handle::get).transpose()?,
        ),
    })
}

pub fn set_argument(kernel: &Kernel, index: u32, size: u64, value: In<u8>) -> Result<()> {
    kernel.set_argument(index, read_argument(kernel.parameter(index)?.kind, size, &value)?)
}

/// A kernel reaches all memory that has an address, also unannounced.
pub fn set_exec_info(kernel: &Kernel, name: u32, size: u64, value: In<cl_bool>) -> Result<()> {
    let switch = || {
        ensure!(size == size_of::<cl_bool>() as u64, CL_INVALID_VALUE, "the size is not that of a switch");
        Ok(value.read()? != 0)
    };
    match name {
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => kernel.allow_system_pointers(switch()?),
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL..=CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => {
            switch().map(drop)
        }
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL | CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            match name {
                CL_KERNEL_EXEC_INFO_SVM_PTRS => kernel.check_pointer_kind(&ArgumentValue::SvmPointer(0))?,
                CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => kernel.check_pointer_kind(&ArgumentValue::DeviceAddress(0))?,
                _ => {}
            }
            let is_list = size.is_multiple_of(size_of::<u64>() as u64) && (size == 0 || !value.is_null());
            ensure!(is_list, CL_INVALID_VALUE, "the value is not a list of pointers");
            Ok(())
        }
        _ => refuse!(CL_INVALID_VALUE, "unknown setting"),
    }
}

constructors!(
    fn clCreateKernel(program: Ref<Program>, name: In<u8>) -> Result<Handle> {
        Ok(Kernel::new(program.get()?, name.text()?)?.retain())
    }

    fn clCloneKernel(kernel: Ref<Kernel>) -> Result<Handle> {
        Ok(kernel.get()?.duplicate().retain())
    }
);

reference_counting!(Kernel, clRetainKernel, clReleaseKernel);

calls!(
    fn clCreateKernelsInProgram(
        program: Ref<Program>,
        capacity: u32,
        kernels: Out<Handle>,
        count: Out<u32>,
    ) -> Result<()> {
        kernels.give_all(capacity, Kernel::all_in(&program.get()?)?, count)
    }

    fn clSetKernelArg(kernel: Ref<Kernel>, index: u32, size: u64, value: In<u8>) -> Result<()> {
        set_argument(&*kernel.get()?, index, size, value)
    }

    fn clSetKernelArgSVMPointer(kernel: Ref<Kernel>, index: u32, address: u64) -> Result<()> {
        kernel.get()?.set_argument(index, ArgumentValue::SvmPointer(address))
    }

    fn clSetKernelArgMemPointerINTEL(kernel: Ref<Kernel>, index: u32, address: u64) -> Result<()> {
        kernel.get()?.set_argument(index, ArgumentValue::UsmPointer(address))
    }

    fn clSetKernelArgDevicePointerEXT(kernel: Ref<Kernel>, index: u32, address: u64) -> Result<()> {
        kernel.get()?.set_argument(index, ArgumentValue::DeviceAddress(address))
    }

    fn clSetKernelExecInfo(kernel: Ref<Kernel>, name: u32, size: u64, value: In<cl_bool>) -> Result<()> {
        set_exec_info(&*kernel.get()?, name, size, value)
    }

    fn clGetKernelSuggestedLocalWorkSize(
        queue: Ref<Queue>,
        kernel: Ref<Kernel>,
        dimensions: u32,
        offset: In<u64>,
        global: In<u64>,
        local: Out<u64>,
    ) -> Result<()> {
        let (queue, kernel) = (queue.get()?, kernel.get()?);
        queue.check_on_host()?;
        let size = WorkSize { local: None, ..read_size(dimensions, offset, global, global)? };
        let suggested = kernel.suggest_local_size(&queue, &size)?;
        local.required()?.put_all(&suggested[..dimensions as usize]);
        Ok(())
    }
);

enqueues!(
    fn clEnqueueNDRangeKernel(
        queue: &Queue,
        kernel: Ref<Kernel>,
        dimensions: u32,
        offset: In<u64>,
        global: In<u64>,
        local: In<u64>,
    ) -> Result<Work> {
        kernel.get()?.launch(queue, &read_size(dimensions, offset, global, local)?)
    }

    fn clEnqueueTask(queue: &Queue, kernel: Ref<Kernel>) -> Result<Work> {
        let size = WorkSize { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        Ok(kernel.get()?.launch(queue, &size)?.named(CL_COMMAND_TASK))
    }

    fn clEnqueueNativeKernel(
        queue: &Queue,
        function: Option<extern "C" fn(*mut u8)>,
        arguments: In<u8>,
        size: u64,
        count: u32,
        buffers: In<Ref<Memory>>,
        places: In<u64>,
    ) -> Result<Work> {
        let Some(function) = function else { refuse!(CL_INVALID_VALUE, "the function is null") };
        let agree = arguments.is_null() == (size == 0) && (size > 0 || count == 0);
        ensure!(agree, CL_INVALID_VALUE, "the arguments do not agree with their size");
        let offsets = places.list(count)?.into_iter().map(|place| place.wrapping_sub(arguments.address()) as usize);
        let buffers = offsets.zip(buffers.objects(count)?).collect();
        Work::native_kernel(queue, arguments.bytes(size).unwrap_or_default(), buffers, move |block| function(block))
    }
);

/// A group of one row with this many sub-groups, or zeros if there is none.
fn sides_for_sub_groups(limits: &KernelLimits, required: Option<[u32; 3]>, count: u64) -> [u64; 3] {
    let sides = required.map_or([count.saturating_mul(limits.sub_group_size), 1, 1], |sides| sides.map(u64::from));
    let items: u64 = sides.iter().product();
    let fits = (1..=limits.max_group_size).contains(&items) && items.div_ceil(limits.sub_group_size) == count;
    if fits { sides } else { [0; 3] }
}

queries!(
    fn clGetKernelInfo(kernel: Ref<Kernel>, name: u32) -> Result<Info> {
        let kernel = kernel.get()?;
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => Info::text(&kernel.signature().name),
            CL_KERNEL_NUM_ARGS => (kernel.signature().declared_arguments().len() as u32).into(),
            CL_KERNEL_REFERENCE_COUNT => kernel.references().into(),
            CL_KERNEL_CONTEXT => kernel.context().into(),
            CL_KERNEL_PROGRAM => (&kernel.program).into(),
            CL_KERNEL_ATTRIBUTES => Info::text(&kernel.signature().attributes),
            _ => return Err(UNKNOWN_QUERY),
        })
    }

    fn clGetKernelArgInfo(kernel: Ref<Kernel>, index: u32, name: u32) -> Result<Info> {
        let kernel = kernel.get()?;
        let parameter = kernel.parameter(index)?;
        let Some(info) = &parameter.info else { refuse!(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the module has no names") };
        Ok(match name {
            CL_KERNEL_ARG_NAME => Info::text(&info.name),
            CL_KERNEL_ARG_TYPE_NAME => Info::text(&info.type_name),
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::from(match parameter.kind {
                ArgumentKind::Global | ArgumentKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                ArgumentKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgumentKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::from(match parameter.kind {
                ArgumentKind::Image { access, .. } | ArgumentKind::Pipe { access } => match access {
                    Access::ReadOnly => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                    Access::WriteOnly => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                    Access::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                },
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_QUALIFIER => Info::bits([
                (info.is_const, CL_KERNEL_ARG_TYPE_CONST.into()),
                (info.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT.into()),
                (info.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE.into()),
                (matches!(parameter.kind, ArgumentKind::Pipe { .. }), CL_KERNEL_ARG_TYPE_PIPE.into()),
            ]),
            _ => return Err(UNKNOWN_QUERY),
        })
    }

    fn clGetKernelWorkGroupInfo(kernel: Ref<Kernel>, device: Ref<Device>, name: u32) -> Result<Info> {
        let kernel = kernel.get()?;
        let (signature, limits) = kernel.facts_on(device.optional()?.as_deref())?;
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => limits.max_group_size.into(),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                Info::list(signature.required_local_size.unwrap_or_default().map(u64::from))
            }
            CL_KERNEL_LOCAL_MEM_SIZE => limits.local_bytes.saturating_add(kernel.local_argument_bytes()).into(),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => limits.preferred_group_multiple.into(),
            CL_KERNEL_PRIVATE_MEM_SIZE => limits.private_bytes.into(),
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => 0_u64.into(),
            _ => return Err(UNKNOWN_QUERY),
        })
    }

    fn clGetKernelSubGroupInfo(
        kernel: Ref<Kernel>,
        device: Ref<Device>,
        name: u32,
        input_size: u64,
        input: In<u64>,
    ) -> Result<Info> {
        let kernel = kernel.get()?;
        let device = device.optional()?;
        let (signature, limits) = kernel.facts_on(device.as_deref())?;
        let words = |most: u64| {
            let is_sized = input_size.is_multiple_of(8) && (1..=most).contains(&(input_size / 8));
            ensure!(is_sized, CL_INVALID_VALUE, "the input has a wrong size");
            input.items(input_size as u32 / 8)
        };
        let input = match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE | CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => words(3)?,
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => words(1)?,
            CL_KERNEL_MAX_NUM_SUB_GROUPS | CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Vec::new(),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                return Ok(u64::from(signature.required_sub_group_size.unwrap_or(0)).into());
            }
            _ => return Err(UNKNOWN_QUERY),
        };
        let own = kernel.sub_group_info(device.as_deref(), name, &input)?;
        let (width, product) = (limits.sub_group_size, input.into_iter().fold(1, u64::saturating_mul));
        Ok(match (name, own) {
            (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, _) => Info::Sides(
                own.unwrap_or_else(|| sides_for_sub_groups(&limits, signature.required_local_size, product)),
            ),
            (_, Some([answer, ..])) => answer.into(),
            (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, None) => width.into(),
            (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, None) => product.div_ceil(width).into(),
            (CL_KERNEL_MAX_NUM_SUB_GROUPS, None) => limits.max_group_size.div_ceil(width).into(),
            (_, None) => 0_u64.into(),
        })
    }
);
