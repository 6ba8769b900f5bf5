//! Turns profiling on for every queue, and hides that from the program.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::{answer, commands, tables};

/// The queues that the program made without profiling, with the list of properties that it gave.
fn altered() -> MutexGuard<'static, BTreeMap<usize, Vec<u64>>> {
    static ALTERED: Mutex<BTreeMap<usize, Vec<u64>>> = Mutex::new(BTreeMap::new());
    ALTERED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn always_timed(below: cl_icd_dispatch) -> cl_icd_dispatch {
    cl_icd_dispatch {
        clCreateCommandQueue: below.clCreateCommandQueue.and(Some(create)),
        clCreateCommandQueueWithProperties: below.clCreateCommandQueueWithProperties.and(Some(create_with_properties)),
        clGetCommandQueueInfo: below.clGetCommandQueueInfo.and(Some(describe)),
        ..below
    }
}

macro_rules! below {
    ($name:ident) => {
        tables().below.$name.expect("only functions that the loader has are replaced")
    };
}

fn note(queue: cl_command_queue, flags: u64, list: Vec<u64>) -> cl_command_queue {
    commands::forget_queue(queue as u64);
    if flags & CL_QUEUE_PROFILING_ENABLE == 0 {
        altered().insert(queue as usize, list);
    } else {
        altered().remove(&(queue as usize));
    }
    queue
}

unsafe extern "C" fn create(context: cl_context, device: cl_device_id, flags: u64, code: *mut i32) -> cl_command_queue {
    // SAFETY: these are the program's own arguments, and every device can profile.
    let queue = unsafe { below!(clCreateCommandQueue)(context, device, flags | CL_QUEUE_PROFILING_ENABLE, code) };
    note(queue, flags, Vec::new())
}

unsafe extern "C" fn create_with_properties(
    context: cl_context,
    device: cl_device_id,
    list: *const u64,
    code: *mut i32,
) -> cl_command_queue {
    const FLAGS: u64 = CL_QUEUE_PROPERTIES as u64;
    // SAFETY: a list is pairs of words, and ends in a zero.
    let given = unsafe {
        let end = (!list.is_null()).then(|| (0..).step_by(2).find(|&at| *list.add(at) == 0)).flatten();
        end.map_or(Vec::new(), |end| std::slice::from_raw_parts(list, end + 1).to_vec())
    };
    let mut pairs = given.as_chunks().0.to_vec();
    let position = pairs.iter().position(|[name, _]| *name == FLAGS).unwrap_or_else(|| {
        pairs.push([FLAGS, 0]);
        pairs.len() - 1
    });
    let flags = pairs[position][1];
    if flags & CL_QUEUE_ON_DEVICE == 0 {
        pairs[position][1] |= CL_QUEUE_PROFILING_ENABLE;
    }
    pairs.push([0, 0]);
    // SAFETY: as in `create`, with a list that ends in a zero.
    let queue = unsafe { below!(clCreateCommandQueueWithProperties)(context, device, pairs.as_ptr().cast(), code) };
    note(queue, flags, given)
}

unsafe extern "C" fn describe(
    queue: cl_command_queue,
    name: u32,
    room: usize,
    value: *mut c_void,
    needed: *mut usize,
) -> i32 {
    let (ask, list) = (below!(clGetCommandQueueInfo), altered().get(&(queue as usize)).cloned());
    let mut flags = 0u64;
    // SAFETY: these are the program's own arguments, and `flags` has the size that is stated.
    unsafe {
        match (name, list) {
            (CL_QUEUE_PROPERTIES, Some(_)) => match ask(queue, name, 8, (&raw mut flags).cast(), &mut 0) {
                CL_SUCCESS => answer(&[flags & !CL_QUEUE_PROFILING_ENABLE], room, value, needed),
                code => code,
            },
            (CL_QUEUE_PROPERTIES_ARRAY, Some(list)) => match ask(queue, name, 0, std::ptr::null_mut(), &mut 0) {
                CL_SUCCESS => answer(&list, room, value, needed),
                code => code,
            },
            _ => ask(queue, name, room, value, needed),
        }
    }
}
