//! The C entry points. Here handles, pointers and lengths become Rust values, errors become codes, and panics stop.
//! Only what must hold before a pointer can be read is checked here. The rules of OpenCL are the runtime's.
//!
//! `size_t` and addresses are written as `u64`. The macros of [`entry`] add the parameters that all functions of a
//! kind end with.
#![allow(non_snake_case, non_upper_case_globals, clippy::too_many_arguments)]

#[macro_use]
extern crate ferrocl_runtime;
#[macro_use]
mod entry;

mod buffer;
mod command_buffer;
mod context;
mod device;
mod device_info;
mod dispatch;
mod event;
mod foreign;
mod gl;
mod image;
mod info;
mod kernel;
mod memory;
mod mutable_dispatch;
mod platform;
mod pointers;
mod program;
mod queue;
mod sampler;
mod semaphore;
mod svm;
mod unified;
mod variable;

pub use dispatch::clGetExtensionFunctionAddress;
pub use ferrocl_device::Backend;
pub use ferrocl_runtime::handle::Handle;
pub use platform::{clGetPlatformIDs, clGetPlatformInfo, start};
pub use pointers::{In, Out};

const _: () = assert!(size_of::<usize>() == size_of::<u64>());

/// What every module of entry points needs.
mod prelude {
    pub use std::sync::Arc;

    pub use ferrocl_runtime::handle::{Handle, Object};
    pub use ferrocl_runtime::{Context, Device, Error, Event, Kernel, Memory, Program, Queue, Result, Work};
    pub use opencl_sys::*;

    pub(crate) use crate::info::{Info, UNKNOWN_QUERY};
    pub(crate) use crate::pointers::{In, Out, Properties, Ref};
}
