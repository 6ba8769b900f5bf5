//! Records what programs are made from and how they are built, so that the tools can build them again.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::sync::{Mutex, PoisonError};
use std::{env, slice};

use opencl_sys::*;
use twox_hash::XxHash3_64;

use crate::call::{Call, words};
use crate::record::{Build, Record, Step};
use crate::{next, tables};

/// # Safety
/// `call` must have made a program.
pub unsafe fn record_content(call: &Call) {
    static WRITTEN: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
    // SAFETY: the driver has read these strings, of which one without a length ends in a zero.
    let content = unsafe {
        let joined = |parts: &[u64]| {
            let lengths = words(call.get("lengths"), parts.len() as u64);
            let part = |(index, &start): (usize, &u64)| match lengths.get(index) {
                Some(&length @ 1..) => slice::from_raw_parts(start as *const u8, length as usize),
                _ => CStr::from_ptr(start as _).to_bytes(),
            };
            parts.iter().enumerate().map(part).collect::<Vec<_>>().concat()
        };
        match call.function.name {
            "clCreateProgramWithSource" => joined(call.list("strings", "count")),
            "clCreateProgramWithBinary" => joined(call.list("binaries", "device_count")),
            "clCreateProgramWithIL" => slice::from_raw_parts(call.get("il") as _, call.get("length") as _).to_vec(),
            _ => return,
        }
    };
    let hash = XxHash3_64::oneshot(&content);
    let is_new = call.get("strings") != 0 && WRITTEN.lock().unwrap_or_else(PoisonError::into_inner).insert(hash);
    Record::Content { program: call.result, hash, source: is_new.then(|| content.into()) }.write();
}

/// Does nothing for other calls than builds.
///
/// # Safety
/// The arguments must be as the function demands.
pub unsafe fn record_build(call: &Call) {
    let refused_source = [CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE].map(Some);
    if call.function.position("options").is_none() || !(call.has_succeeded() || refused_source.contains(&call.code)) {
        return;
    }
    // SAFETY: the driver has accepted the program, the lists and the strings.
    let build = unsafe {
        let text = |start: u64| if start == 0 { Vec::new() } else { CStr::from_ptr(start as _).to_bytes().to_vec() };
        let (program, step) = match call.function.name {
            "clBuildProgram" => (call.get("program"), Step::Build),
            "clCompileProgram" => {
                let names = call.list("header_names", "header_count").iter().map(|&name| text(name));
                let headers = names.zip(call.list("headers", "header_count").iter().copied()).collect();
                (call.get("program"), Step::Compile { headers })
            }
            _ => (call.result, Step::Link { inputs: call.list("inputs", "input_count").to_vec() }),
        };
        let devices = match call.list("devices", "device_count") {
            [] if program != 0 => next::bytes(|room, value, needed| {
                Some(tables().below.clGetProgramInfo?(program as _, CL_PROGRAM_DEVICES, room, value, needed))
            }),
            named => named.iter().flat_map(|device| device.to_ne_bytes()).collect(),
        };
        let folder = env::current_dir().unwrap_or_default().into();
        Build { program, step, options: text(call.get("options")), folder, devices: XxHash3_64::oneshot(&devices) }
    };
    Record::Built { start: call.time.start, end: call.time.end, build }.write();
}
