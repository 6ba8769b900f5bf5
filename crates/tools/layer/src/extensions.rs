//! The extension functions that the layer sees: command buffers and unified shared memory.
//!
//! A program gets these by their names, past the loader's table. So the layer answers with a function of its own, and
//! keeps the driver's. Each driver in the process has other addresses, and so takes another of a few slots.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::call::Effect::{self, Creates, EnqueuesOn, Nothing, Releases, Retains};
use crate::call::words;
use crate::commands::Command;
use crate::functions::{other, set_pointer, transfer};
use crate::kernels;
use crate::record::Class::{CommandBuffer, UsmAllocation};
use crate::record::{Detail, Kind, Record};

/// Any pointer or handle.
type At = *mut c_void;

/// The slot that holds `address`, or none if all hold others.
fn claim(slots: &[AtomicU64], address: u64) -> Option<usize> {
    let take = |slot: &AtomicU64| slot.compare_exchange(0, address, Ordering::Relaxed, Ordering::Relaxed);
    slots.iter().position(|slot| take(slot).err().is_none_or(|held| held == address))
}

macro_rules! extensions {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty $(=> $effect:expr)?;)*) => {
        /// What the program gets in place of a driver's function.
        #[allow(unused_variables, unused_unsafe, clippy::too_many_arguments)]
        pub fn observed(name: &CStr, address: u64) -> u64 {
            $(if name.to_bytes() == stringify!($name).as_bytes() {
                static BELOW: [AtomicU64; 4] = [const { AtomicU64::new(0) }; 4];
                unsafe fn call(below: u64, $($parameter: $type),*) -> $result {
                    observed_call!(below, $name($($parameter: $type),*) -> $result $(=> $effect)?)
                }
                unsafe extern "C" fn own<const SLOT: usize>($($parameter: $type),*) -> $result {
                    // SAFETY: the slot was filled before this function was given out. The program vouches for the rest.
                    unsafe { call(BELOW[SLOT].load(Ordering::Relaxed), $($parameter),*) }
                }
                let own = [own::<0>, own::<1>, own::<2>, own::<3>];
                return claim(&BELOW, address).map_or(address, |slot| own[slot] as usize as u64);
            })*
            address
        }
    };
}

/// The queue that each command buffer was made for.
fn queues() -> MutexGuard<'static, BTreeMap<u64, u64>> {
    static QUEUES: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
    QUEUES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn set_queue(command_buffer: u64, queue: u64) {
    queues().insert(command_buffer, queue);
}

fn replay(command_buffer: u64, named: &[u64]) -> Effect {
    let command = Command {
        kind: Kind::CommandBuffer,
        name: String::new(),
        bytes: 0,
        detail: Some(Detail::Replays(command_buffer)),
    };
    let queue = named.first().copied().or_else(|| queues().get(&command_buffer).copied());
    queue.map_or(Nothing, |queue| EnqueuesOn(queue, command))
}

fn recorded(command_buffer: u64, name: &str) -> Effect {
    Record::Recorded { command_buffer, name: name.into(), launch: None }.write();
    Nothing
}

// The functions that record have gained a parameter while the extension was provisional. Words that start with `_` are
// passed on unread, which serves both forms, since an argument too many does no harm in the C calling convention.
extensions! {
    clCreateCommandBufferKHR(queue_count: u32, queues: At, properties: At, error: At) -> At => Creates(CommandBuffer, 0);
    clRetainCommandBufferKHR(command_buffer: At) -> i32 => Retains(command_buffer);
    clReleaseCommandBufferKHR(command_buffer: At) -> i32 => Releases(command_buffer);
    clFinalizeCommandBufferKHR(command_buffer: At) -> i32;
    clEnqueueCommandBufferKHR(
        queue_count: u32, queues: At, command_buffer: At, wait_count: u32, waits: At, new_event: At
    ) -> i32 => replay(command_buffer, words(queues, queue_count));
    clCommandNDRangeKernelKHR(
        command_buffer: At, _queue: At, _properties: At, kernel: At, work_dim: u32, global_offset: At, global_size: At,
        local_size: At, _a: At, _b: At, _c: At, _d: At
    ) -> i32 => {
        let (name, launch) = kernels::launch(kernel, work_dim, global_size, local_size);
        Record::Recorded { command_buffer, name, launch: Some(launch) }.write();
        Nothing
    };
    clCommandBarrierWithWaitListKHR(command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At) -> i32
        => recorded(command_buffer, "barrier");
    clCommandCopyBufferKHR(
        command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At, _g: At, _h: At, _i: At, _j: At, _k: At
    ) -> i32 => recorded(command_buffer, "copy buffer");
    clCommandCopyBufferRectKHR(
        command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At, _g: At, _h: At, _i: At, _j: At, _k: At,
        _l: At, _m: At, _n: At, _o: At
    ) -> i32 => recorded(command_buffer, "copy buffer rectangle");
    clCommandFillBufferKHR(
        command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At, _g: At, _h: At, _i: At, _j: At, _k: At
    ) -> i32 => recorded(command_buffer, "fill buffer");
    clCommandCopyImageKHR(
        command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At, _g: At, _h: At, _i: At, _j: At, _k: At
    ) -> i32 => recorded(command_buffer, "copy image");
    clCommandCopyImageToBufferKHR(
        command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At, _g: At, _h: At, _i: At, _j: At, _k: At
    ) -> i32 => recorded(command_buffer, "copy image to buffer");
    clCommandCopyBufferToImageKHR(
        command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At, _g: At, _h: At, _i: At, _j: At, _k: At
    ) -> i32 => recorded(command_buffer, "copy buffer to image");
    clCommandFillImageKHR(
        command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At, _g: At, _h: At, _i: At, _j: At
    ) -> i32 => recorded(command_buffer, "fill image");
    clCommandSVMMemcpyKHR(
        command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At, _g: At, _h: At, _i: At
    ) -> i32 => recorded(command_buffer, "copy SVM");
    clCommandSVMMemFillKHR(
        command_buffer: At, _a: At, _b: At, _c: At, _d: At, _e: At, _f: At, _g: At, _h: At, _i: At, _j: At
    ) -> i32 => recorded(command_buffer, "fill SVM");

    clSetKernelArgDevicePointerEXT(kernel: At, index: u32, pointer: At) -> i32 => set_pointer(kernel, index, pointer);
    clSetKernelArgMemPointerINTEL(kernel: At, index: u32, pointer: At) -> i32 => set_pointer(kernel, index, pointer);
    clHostMemAllocINTEL(context: At, properties: At, size: usize, alignment: u32, error: At) -> At
        => Creates(UsmAllocation, size);
    clDeviceMemAllocINTEL(context: At, device: At, properties: At, size: usize, alignment: u32, error: At) -> At
        => Creates(UsmAllocation, size);
    clSharedMemAllocINTEL(context: At, device: At, properties: At, size: usize, alignment: u32, error: At) -> At
        => Creates(UsmAllocation, size);
    clMemFreeINTEL(context: At, pointer: At) -> i32 => Releases(pointer);
    clMemBlockingFreeINTEL(context: At, pointer: At) -> i32 => Releases(pointer);
    clEnqueueMemcpyINTEL(
        queue: At, blocking: u32, dst_pointer: At, src_pointer: At, size: usize, wait_count: u32, waits: At, new_event: At
    ) -> i32 => transfer("copy USM", size);
    clEnqueueMemFillINTEL(
        queue: At, pointer: At, pattern: At, pattern_size: usize, size: usize, wait_count: u32, waits: At, new_event: At
    ) -> i32 => transfer("fill USM", size);
    clEnqueueMemsetINTEL(queue: At, pointer: At, byte: i32, size: usize, wait_count: u32, waits: At, new_event: At) -> i32
        => transfer("fill USM", size);
    clEnqueueMigrateMemINTEL(
        queue: At, pointer: At, size: usize, flags: u64, wait_count: u32, waits: At, new_event: At
    ) -> i32 => transfer("migrate USM", 0);
    clEnqueueMemAdviseINTEL(
        queue: At, pointer: At, size: usize, advice: u32, wait_count: u32, waits: At, new_event: At
    ) -> i32 => other("advise on USM");
}
