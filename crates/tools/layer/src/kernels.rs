//! Keeps each kernel's arguments, so that a launch is recorded with them whenever they have changed.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use opencl_sys::*;

use crate::call::words;
use crate::record::{Argument, Launch, Setup, Value, WorkSize};
use crate::{log, next, tables};

struct Kernel {
    name: String,
    setup: Setup,
    is_recorded: bool,
    /// The name and the type of each argument, where the driver tells them and calls are being printed.
    parameters: Vec<(String, String)>,
}

fn kernels() -> MutexGuard<'static, BTreeMap<u64, Kernel>> {
    static KERNELS: Mutex<BTreeMap<u64, Kernel>> = Mutex::new(BTreeMap::new());
    KERNELS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `original` is the kernel that it is a clone of, or zero.
///
/// # Safety
/// The kernel must be alive.
pub unsafe fn created(handle: u64, original: u64) {
    let below = &tables().below;
    // SAFETY: the caller vouches for the kernel, and the driver writes no more than the given size.
    let mut kernel = unsafe {
        let ask = |index, name| {
            next::bytes(|room, value, needed| {
                Some(below.clGetKernelArgInfo?(handle as _, index, name, room, value, needed))
            })
        };
        let argument = |index| {
            let is_const = ask(index, CL_KERNEL_ARG_TYPE_QUALIFIER)
                .first()
                .is_some_and(|&bits| u64::from(bits) & CL_KERNEL_ARG_TYPE_CONST as u64 != 0);
            Argument { value: Value::Unset, is_const }
        };
        let parameter =
            |index| [CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME].map(|name| next::trimmed(&ask(index, name))).into();
        let indices = 0..next::number(below.clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS).unwrap_or(0);
        let program = next::number(below.clGetKernelInfo, handle, CL_KERNEL_PROGRAM).unwrap_or(0);
        Kernel {
            name: next::text(below.clGetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME),
            setup: Setup { program, size: WorkSize::default(), arguments: indices.clone().map(argument).collect() },
            is_recorded: false,
            parameters: if log::is_wanted() { indices.map(parameter).collect() } else { Vec::new() },
        }
    };
    let mut kernels = kernels();
    if let Some(original) = kernels.get(&original) {
        kernel.setup = original.setup.clone();
    }
    kernels.insert(handle, kernel);
}

/// These two ask the driver nothing, so they take any handle.
pub fn name(handle: u64) -> Option<String> {
    Some(kernels().get(&handle)?.name.clone())
}

pub fn parameter(handle: u64, index: u64) -> Option<(String, String)> {
    kernels().get(&handle)?.parameters.get(index as usize).cloned()
}

pub fn set(handle: u64, index: u64, value: Value) {
    if let Some(kernel) = kernels().get_mut(&handle)
        && let Some(argument) = kernel.setup.arguments.get_mut(index as usize)
        && argument.value != value
    {
        (argument.value, kernel.is_recorded) = (value, false);
    }
}

/// Gives the kernel's name too. A size may be null.
///
/// # Safety
/// The driver must have accepted the kernel and the sizes.
pub unsafe fn launch(handle: u64, dimensions: u64, global: u64, local: u64) -> (String, Launch) {
    // SAFETY: the caller vouches for them.
    let [global, local] = [global, local].map(|sides| unsafe { words(sides, dimensions) });
    if !kernels().contains_key(&handle) {
        // SAFETY: as above. An extension's function has made this kernel.
        unsafe { created(handle, 0) };
    }
    let mut kernels = kernels();
    let kernel = kernels.get_mut(&handle).expect("a kernel is never forgotten");
    if (&*kernel.setup.size.global, &*kernel.setup.size.local) != (global, local) {
        (kernel.setup.size, kernel.is_recorded) = (WorkSize { global: global.into(), local: local.into() }, false);
    }
    let setup = (!std::mem::replace(&mut kernel.is_recorded, true)).then(|| kernel.setup.clone());
    (kernel.name.clone(), Launch { kernel: handle, setup })
}
