//! `cl_intel_unified_shared_memory`.

use ferrocl_runtime::memory::shared::{self, Unified};

use crate::memory::read_pattern;
use crate::prelude::*;
use crate::svm;

fn allocate(
    context: &Context,
    memory_type: u32,
    device: Option<Arc<Device>>,
    list: In<u64>,
    size: u64,
    alignment: u32,
) -> Result<u64> {
    let list = Properties::read(list, &[CL_MEM_ALLOC_FLAGS_INTEL], CL_INVALID_PROPERTY)?;
    let flags = list.get(CL_MEM_ALLOC_FLAGS_INTEL).unwrap_or(0);
    context.allocate_unified(Unified { memory_type, device, flags }, size, alignment)
}

constructors!(
    fn clHostMemAllocINTEL(context: Ref<Context>, list: In<u64>, size: u64, alignment: u32) -> Result<u64> {
        allocate(&*context.get()?, CL_MEM_TYPE_HOST_INTEL, None, list, size, alignment)
    }

    fn clDeviceMemAllocINTEL(
        context: Ref<Context>,
        owner: Ref<Device>,
        list: In<u64>,
        size: u64,
        alignment: u32,
    ) -> Result<u64> {
        allocate(&*context.get()?, CL_MEM_TYPE_DEVICE_INTEL, Some(owner.get()?), list, size, alignment)
    }

    fn clSharedMemAllocINTEL(
        context: Ref<Context>,
        owner: Ref<Device>,
        list: In<u64>,
        size: u64,
        alignment: u32,
    ) -> Result<u64> {
        allocate(&*context.get()?, CL_MEM_TYPE_SHARED_INTEL, owner.optional()?, list, size, alignment)
    }
);

calls!(
    fn clMemFreeINTEL(context: Ref<Context>, address: u64) -> Result<()> {
        context.get()?.free_unified(address, false)
    }

    fn clMemBlockingFreeINTEL(context: Ref<Context>, address: u64) -> Result<()> {
        context.get()?.free_unified(address, true)
    }
);

enqueues!(
    fn clEnqueueMemcpyINTEL(queue: &Queue, blocking: cl_bool, target: u64, source: u64, size: u64) -> Result<Work> {
        Ok(svm::copy(queue, CL_COMMAND_MEMCPY_INTEL, target, source, size)?.blocking(blocking != 0))
    }

    fn clEnqueueMemFillINTEL(
        queue: &Queue,
        target: u64,
        pattern: In<u8>,
        pattern_size: u64,
        size: u64,
    ) -> Result<Work> {
        svm::fill(queue, CL_COMMAND_MEMFILL_INTEL, target, read_pattern(&pattern, pattern_size)?, size)
    }

    fn clEnqueueMemsetINTEL(queue: &Queue, target: u64, value: cl_int, size: u64) -> Result<Work> {
        svm::fill(queue, CL_COMMAND_MEMFILL_INTEL, target, &[value as u8], size)
    }

    fn clEnqueueMigrateMemINTEL(queue: &Queue, address: u64, size: u64, flags: u64) -> Result<Work> {
        shared::migrate(queue, CL_COMMAND_MIGRATEMEM_INTEL, &[(address, size)], flags)
    }

    fn clEnqueueMemAdviseINTEL(queue: &Queue, address: u64, size: u64, advice: u32) -> Result<Work> {
        ensure!(advice == 0, CL_INVALID_VALUE, "unknown advice");
        shared::check_range(queue, address, size)?;
        Ok(Work::empty(CL_COMMAND_MEMADVISE_INTEL))
    }
);

queries!(
    fn clGetMemAllocInfoINTEL(context: Ref<Context>, address: u64, name: u32) -> Result<Info> {
        const FLAGS: u32 = CL_MEM_ALLOC_FLAGS_INTEL as u32;
        let found =
            context.get()?.allocation_at(address).and_then(|found| Some((found.bytes(), found.unified.clone()?)));
        let unknown = Unified { memory_type: CL_MEM_TYPE_UNKNOWN_INTEL, device: None, flags: 0 };
        let (bytes, unified) = found.unwrap_or((0..0, unknown));
        Ok(match name {
            CL_MEM_ALLOC_TYPE_INTEL => unified.memory_type.into(),
            CL_MEM_ALLOC_BASE_PTR_INTEL => bytes.start.into(),
            CL_MEM_ALLOC_SIZE_INTEL => (bytes.end - bytes.start).into(),
            CL_MEM_ALLOC_DEVICE_INTEL => unified.device.as_ref().into(),
            FLAGS => unified.flags.into(),
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
