//! What the back ends for GPUs share. A work-item is a thread, and a work-group a block of threads.
//!
//! Each back end has these passes in its own list, and tells them what they need to know of it as an [`Isa`].

pub mod alignment;
pub mod approximate;
pub mod arguments;
pub mod coarsen;
pub mod entry;
pub mod optimize;
pub mod primitives;
pub mod traps;

use ferrocl_llvm::{Module, Value};

use crate::portable::{GLOBAL, LOCAL, PRIVATE};

/// By portable number: constant memory is global, and the generic space holds private memory.
pub const SPACES: [u32; 5] = [PRIVATE, GLOBAL, GLOBAL, LOCAL, PRIVATE];

/// How a back end spells what the shared passes look for. Each text is the start of a function's name.
pub struct Isa {
    pub any_barrier: &'static str,
    pub group_barrier: &'static str,
    pub thread_id: &'static str,
    /// Whether inline assembly may follow any number as an address, or hold a barrier.
    pub hides_accesses: fn(Module) -> bool,
    /// Whether inline assembly can tell which thread runs it.
    pub observes_threads: fn(Module) -> bool,
}

/// Whether an instruction calls a function whose name starts so.
pub fn calls(at: Value, start: &str) -> bool {
    at.callee().is_some_and(|callee| callee.name().starts_with(start))
}
