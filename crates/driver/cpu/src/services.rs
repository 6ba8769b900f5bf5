//! What a running kernel may ask of the driver.

use std::ffi::{CStr, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use ferrocl_abi::launch::{Enqueue, Launch, Service};
use ferrocl_check::Checker;
use ferrocl_printf as printf;

use crate::arch::with_standard_modes;
use crate::enqueue::Family;

/// The [`Launch::context`].
pub struct Services<'a> {
    pub family: &'a Family<'a>,
    /// That of the running kernel.
    pub event: u64,
    /// With one, the launch has a single unit.
    pub checker: Option<&'a Checker<'a>>,
    /// What has gone wrong while the kernel ran. No further work-groups then start.
    pub fault: OnceLock<&'static str>,
}

/// # Safety
/// Only generated code calls this, with its own launch record.
pub unsafe extern "C" fn serve(launch: *const Launch, service: Service, request: *mut c_void) -> i64 {
    // SAFETY: the context outlives the launch.
    let services: &Services<'_> = unsafe { &*(*launch).context.cast() };
    // SAFETY: the compiler lays out each request as its service expects.
    let answer = AssertUnwindSafe(|| unsafe { answer(services, service, request) });
    // A panic cannot unwind through the kernel.
    with_standard_modes(|| catch_unwind(answer)).unwrap_or_else(|_| {
        services.fault.get_or_init(|| "the driver could not answer a request");
        -1
    })
}

/// # Safety
/// The request must be laid out as the service expects.
unsafe fn answer(services: &Services<'_>, service: Service, request: *mut c_void) -> i64 {
    let &Services { family, event, checker, ref fault } = services;
    // SAFETY: the caller vouches for the request.
    unsafe {
        let word = |index| *request.cast::<u64>().add(index);
        let fills = |address: u64, words: u64| {
            if let Some(checker) = checker {
                checker.note_write(address..address.saturating_add(8 * words));
            }
        };
        match service {
            Service::Check => return checker.map_or(1, |checker| checker.serve(request.cast())),
            Service::Trap => drop(fault.set("a work-item reached a trap")),
            Service::Printf => {
                family.printed.store(true, Ordering::Relaxed);
                return print(slice::from_raw_parts(request.cast(), word(0) as usize));
            }
            Service::Enqueue => {
                let request: &Enqueue = &*request.cast();
                fills(request.event as u64, 1);
                return family.enqueue(event, request).into();
            }
            Service::DefaultQueue => return family.default_queue as i64,
            Service::BlockLimits => {
                let limits = family.program.limits(word(0) as usize - 1);
                return (limits.sub_group_size << 32 | limits.max_group_size) as i64;
            }
            Service::NewEvent => return family.graph().user_event() as i64,
            Service::IsEvent => return family.graph().is_held(word(0)).into(),
            Service::CountEvent => family.graph().count(word(0), word(1) as i32),
            Service::SetStatus => family.graph().set_status(word(0), word(1) as i32),
            Service::CaptureTimes => {
                fills(word(1), 2);
                family.graph().capture_times(word(0), word(1));
            }
        }
    }
    0
}

/// # Safety
/// The strings that `record` names must be valid.
unsafe fn print(record: &[u64]) -> i64 {
    let text = |address| match address {
        0 => b"(null)".to_vec(),
        // SAFETY: the kernel passed this as a string.
        _ => unsafe { CStr::from_ptr(address as *const _) }.to_bytes().to_vec(),
    };
    let mut line = Vec::new();
    let agreed = printf::format(record, &text, &mut line);
    printf::write(&line);
    if agreed { 0 } else { -1 }
}
