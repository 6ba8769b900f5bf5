//! Prints calls, for `ferrocl profile --calls`.

use std::ffi::CStr;
use std::io::{self, Write};
use std::sync::LazyLock;
use std::{env, slice};

use ferrocl::Code;
use opencl_sys::{CL_KERNEL_FUNCTION_NAME, CL_SUCCESS};

use crate::call::{Function, Shape};
use crate::record::CALLS_VARIABLE;
use crate::{next, tables};

static WANTED: LazyLock<bool> = LazyLock::new(|| env::var_os(CALLS_VARIABLE).is_some());

/// # Safety
/// The arguments must be as the function demands.
pub unsafe fn call(function: &Function, arguments: &[u64], result: u64, code: Option<i32>) {
    if !*WANTED {
        return;
    }
    let dimensions = function.position("work_dim").map_or(3, |at| arguments[at]);
    let names_kernel = code == Some(CL_SUCCESS) && function.name != "clReleaseKernel";
    let described = function.parameters.iter().zip(arguments).filter(|((name, _), _)| *name != "error");
    let described = described.map(|(&(name, shape), &word)| {
        // SAFETY: the caller vouches for what the pointers point to, and the driver has accepted the kernel.
        let text = unsafe {
            match name {
                _ if word == 0 => plain(shape, word),
                "options" | "kernel_name" | "kernel_names" | "function_name" => {
                    format!("{:?}", CStr::from_ptr(word as _))
                }
                "global_offset" | "global_size" | "local_size" | "region" | "origin" | "src_origin" | "dst_origin"
                | "buffer_origin" | "host_origin"
                    if dimensions <= 3 =>
                {
                    format!("{:?}", slice::from_raw_parts(word as *const usize, dimensions as usize))
                }
                "kernel" if names_kernel => {
                    format!("{word:#x} {:?}", next::text(tables().below.clGetKernelInfo, word, CL_KERNEL_FUNCTION_NAME))
                }
                "flags" | "properties" | "query" | "device_type" => format!("{word:#x}"),
                _ => plain(shape, word),
            }
        };
        format!("{name}={text}")
    });
    let outcome = match (function.result, code.map(Code)) {
        (Shape::Nothing, _) => String::new(),
        (Shape::Signed, Some(code)) => format!(" = {code}"),
        (shape, Some(code)) => format!(" = {}, {code}", plain(shape, result)),
        (shape, None) => format!(" = {}", plain(shape, result)),
    };
    let line = format!("{}({}){outcome}\n", function.name, described.collect::<Vec<_>>().join(", "));
    // There is nobody to tell if standard error is closed.
    let _ = io::stderr().write_all(line.as_bytes());
}

fn plain(shape: Shape, word: u64) -> String {
    match shape {
        Shape::Signed => (word as i32).to_string(),
        Shape::Pointer if word == 0 => "NULL".into(),
        Shape::Pointer => format!("{word:#x}"),
        Shape::Unsigned | Shape::Nothing => word.to_string(),
    }
}
