//! Legalization: leaves only scalars of up to 64 bits, and the operations on them that SPIR-V has.
//!
//! Vectors of two or four words remain where they are loaded or stored, since one wide access is faster than several.

pub mod accesses;
pub mod bits;
pub mod copies;
pub mod division;
pub mod intrinsics;
pub mod scalarize;
mod wide;

use ferrocl_llvm::{Builder, Value};
use ferrocl_spmd::detach_head;

/// Calls `write` with a builder that may add blocks. What it writes runs before `at`.
pub fn with_control_flow<T>(at: Value, write: impl FnOnce(&Builder) -> T) -> T {
    let builder = at.context().builder();
    builder.move_to_end(detach_head(at));
    let result = write(&builder);
    builder.jump(at.block());
    result
}
