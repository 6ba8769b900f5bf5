//! Shared virtual memory.

use ferrocl_runtime::memory::shared;
use ferrocl_runtime::memory::transfer::{self, Side};

use crate::entry::guard;
use crate::memory::read_pattern;
use crate::prelude::*;

type Free = Option<extern "C" fn(queue: Handle, count: u32, addresses: *mut u64, data: usize)>;

fn bytes_at(queue: &Queue, address: u64, size: u64) -> Result<Side> {
    shared::check_svm(queue)?;
    // SAFETY: the program keeps the memory until the command has ended.
    unsafe { Side::pointer(queue, address, size) }
}

pub fn copy(queue: &Queue, kind: u32, target: u64, source: u64, size: u64) -> Result<Work> {
    transfer::copy(queue, kind, bytes_at(queue, source, size)?, bytes_at(queue, target, size)?)
}

pub fn fill(queue: &Queue, kind: u32, target: u64, pattern: &[u8], size: u64) -> Result<Work> {
    transfer::fill(queue, kind, bytes_at(queue, target, size)?, pattern)
}

pub extern "C" fn clSVMAlloc(context: Ref<Context>, flags: u64, size: u64, alignment: u32) -> u64 {
    guard("clSVMAlloc", || context.get()?.allocate_svm(flags, size, alignment)).unwrap_or(0)
}

calls!(
    /// The program ignores the code.
    fn clSVMFree(context: Ref<Context>, address: u64) -> Result<()> {
        context.get().map(|context| context.free_svm(address))
    }
);

enqueues!(
    fn clEnqueueSVMFree(queue: &Queue, count: u32, addresses: In<u64>, free: Free, data: usize) -> Result<Work> {
        let free = free.map(|free| -> shared::Free {
            let queue = queue.clone();
            Box::new(move |addresses| free(queue.handle(), count, addresses.to_vec().as_mut_ptr(), data))
        });
        shared::enqueued_free(queue, addresses.list(count)?, free)
    }

    fn clEnqueueSVMMemcpy(queue: &Queue, blocking: cl_bool, target: u64, source: u64, size: u64) -> Result<Work> {
        Ok(copy(queue, CL_COMMAND_SVM_MEMCPY, target, source, size)?.blocking(blocking != 0))
    }

    fn clEnqueueSVMMap(queue: &Queue, blocking: cl_bool, flags: u64, address: u64, size: u64) -> Result<Work> {
        Ok(shared::map(queue, flags, address, size)?.blocking(blocking != 0))
    }

    fn clEnqueueSVMUnmap(queue: &Queue, address: u64) -> Result<Work> {
        shared::unmap(queue, address)
    }

    fn clEnqueueSVMMigrateMem(
        queue: &Queue,
        count: u32,
        addresses: In<u64>,
        sizes: In<u64>,
        flags: u64,
    ) -> Result<Work> {
        let sizes = (0..).map(|index| sizes.at(index).unwrap_or(0));
        let ranges: Vec<_> = addresses.list(count)?.into_iter().zip(sizes).collect();
        shared::migrate(queue, CL_COMMAND_SVM_MIGRATE_MEM, &ranges, flags)
    }
);

recordings!(
    fn clCommandSVMMemcpyKHR(queue: &Queue, target: u64, source: u64, size: u64) -> Result<Work> {
        copy(queue, CL_COMMAND_SVM_MEMCPY, target, source, size)
    }
);

recordable_enqueues!(
    #[recorded_by(clCommandSVMMemFillKHR)]
    fn clEnqueueSVMMemFill(queue: &Queue, target: u64, pattern: In<u8>, pattern_size: u64, size: u64) -> Result<Work> {
        fill(queue, CL_COMMAND_SVM_MEMFILL, target, read_pattern(&pattern, pattern_size)?, size)
    }
);
