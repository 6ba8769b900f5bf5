//! The run-time library of `ferrocl check`, a sanitizer for kernels. It is linked into the driver.
//!
//! Under `ferrocl check`, the compiler instruments each kernel to call [`Checker::serve`] before each access and around
//! each barrier. The checker tests the access against the bounds of its object, and against shadow memory for data
//! races and uninitialized reads. It appends each fault to a [file](record), which the command reads when the program
//! has ended.
//!
//! One thread runs the launch, group after group. A race is two accesses of which neither happens before the other,
//! whatever their timing, so each run reports the same.

mod findings;
mod groups;
mod launch;
mod objects;
mod order;
pub mod record;
mod shadow;

use std::cell::UnsafeCell;
use std::slice;

use ferrocl_abi::check::{Operation, Request};
use ferrocl_abi::program::Kernel;
use ferrocl_abi::wire;
use ferrocl_device::Launch;
use launch::Checked;

/// Watches one launch, and finishes its report when dropped.
pub struct Checker<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    /// From the first work-item, which brings the plan.
    state: UnsafeCell<Option<Checked>>,
}

// SAFETY: only `serve` reaches the state through a shared reference, and its callers take turns.
unsafe impl Sync for Checker<'_> {}

impl<'a> Checker<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch<'a>) -> Self {
        record::Record::Launch.write();
        Self { kernel, launch, state: UnsafeCell::new(None) }
    }

    /// # Safety
    /// Only the checked code of this launch may call this, on one thread.
    #[inline]
    pub unsafe fn serve(&self, request: &Request) -> i64 {
        // SAFETY: no other call is under way.
        let state = unsafe { &mut *self.state.get() };
        if state.is_none() && request.operation == Operation::Enter {
            // SAFETY: the code holds its plan as a message: a length, and that many bytes.
            let mut message = unsafe {
                let length = (request.address as *const u32).read_unaligned();
                slice::from_raw_parts(request.address as *const u8, size_of::<u32>() + length as usize)
            };
            *state = wire::receive(&mut message).ok().map(|plan| Checked::new(plan, self.kernel, self.launch));
        }
        state.as_mut().map_or(1, |state| state.serve(request))
    }
}
