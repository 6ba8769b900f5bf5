//! Watches one launch.
//!
//! The compiler instruments each kernel to call [`Checker::serve`] before each access and around each barrier. The
//! `rules` test the access against the bounds of its object, and against `shadow` memory for data races. They also tell
//! the kernel which of the bytes that it reads are `unset`. One thread runs the launch, group after group, so each run
//! reports the same.

mod arena;
mod findings;
mod groups;
mod images;
mod objects;
mod order;
mod reach;
mod rules;
mod shadow;
mod unset;

use std::cell::UnsafeCell;
use std::ops::Range;
use std::slice;
use std::sync::OnceLock;

use ferrocl_abi::check::{ALLOWED, Operation, Request};
use ferrocl_abi::program::Kernel;
use ferrocl_abi::wire;
use ferrocl_device::Launch;
use rules::Checked;

use self::arena::Arena;
use crate::host::Region;
use crate::record::Record;
use crate::settings::Settings;

/// Finishes its report when dropped.
pub struct Checker<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    /// The addresses of local and private memory, and the bytes of the first.
    arena: OnceLock<(Range<u64>, u64)>,
    /// From the first work-item, which brings the plan.
    state: UnsafeCell<Option<Checked>>,
}

// SAFETY: only unsafe methods reach the state through a shared reference, and their callers take turns.
unsafe impl Sync for Checker<'_> {}

impl<'a> Checker<'a> {
    /// None for a kernel that the user has left out, which then runs as usual.
    #[cold]
    pub fn new(kernel: &'a Kernel, launch: &'a Launch<'a>) -> Option<Box<Self>> {
        if !Settings::current().selects(kernel) {
            trust_writes(launch);
            return None;
        }
        if kernel.enqueues && !Settings::current().kernels.is_empty() {
            // Its blocks are left out.
            trust_writes(launch);
        }
        Record::Launch.write();
        Some(Box::new(Self { kernel, launch, arena: OnceLock::new(), state: UnsafeCell::new(None) }))
    }

    /// Must come before the kernel runs. Its local memory is the first `local_bytes` of `bytes`.
    pub fn use_arena(&self, bytes: Range<u64>, local_bytes: u64) {
        self.arena.get_or_init(|| (bytes, local_bytes));
    }

    /// # Safety
    /// Only the checked code of this launch may call this, on one thread, with a request and its payload.
    #[inline]
    pub unsafe fn serve(&self, request: *mut Request) -> i64 {
        // SAFETY: no other call is under way, and the payload follows the request.
        let (state, payload, request) = unsafe { (&mut *self.state.get(), request.add(1).cast(), &*request) };
        if state.is_none() && request.operation == Operation::Enter {
            // SAFETY: this is the request that names the plan.
            *state = unsafe { self.start(request.address) };
        }
        // SAFETY: the caller vouches for the request.
        state.as_mut().map_or(ALLOWED.into(), |state| unsafe { state.serve(request, payload) })
    }

    /// # Safety
    /// `plan` must be the address of a message: a length, and that many bytes.
    #[cold]
    unsafe fn start(&self, plan: u64) -> Option<Checked> {
        // SAFETY: the caller vouches for the message.
        let mut message = unsafe {
            let length = (plan as *const u32).read_unaligned();
            slice::from_raw_parts(plan as *const u8, size_of::<u32>() + length as usize)
        };
        let (bytes, local_bytes) = self.arena.get()?.clone();
        Some(Checked::new(wire::receive(&mut message).ok()?, self.kernel, self.launch, Arena::new(bytes, local_bytes)))
    }

    /// For what the driver writes on the kernel's behalf.
    ///
    /// # Safety
    /// As for [`Self::serve`].
    pub unsafe fn note_write(&self, bytes: Range<u64>) {
        // SAFETY: no other call is under way.
        if let Some(state) = unsafe { &mut *self.state.get() } {
            state.unset.mark_set(bytes);
        }
    }
}

/// Counts all as set that a launch may write unseen.
fn trust_writes(launch: &Launch<'_>) {
    let may_write = |argument| launch.memory.iter().any(|it| it.index as usize == argument && it.may_write);
    for bounds in launch.bounds.iter().filter(|bounds| may_write(bounds.argument)) {
        if let Some(region) = reach::region_of(bounds) {
            region.mark_set(bounds.span.start..bounds.span.end);
        }
    }
    Region::trust_shared_allocations();
}
