//! How much running pays for a compile. All times are in nanoseconds.

use ferrocl_abi::code::Headroom;
use ferrocl_abi::message::Work;

/// Time on quick code that earns a full version.
pub const FULL_AFTER: u64 = 5_000_000;
/// Time on optimized code that earns a version with more facts.
pub const SPECIALIZE_AFTER: u64 = 40_000_000;
/// The same for a compile that takes a core from the launches. More facts seldom gain more than a third.
pub const CROWDED_SPECIALIZE_AFTER: u64 = 400_000_000;
/// Of a full version over a quick one. It is on the cautious side, since a needless wait is what users notice.
const SPEED_UP: u64 = 3;

/// The time of a full compile, from the kernel's instructions. Most kernels are within a factor of two of it.
pub fn compile_time(headroom: &Headroom) -> u64 {
    25_000_000 + 300_000 * u64::from(headroom.instructions)
}

/// The time on quick code from which a single launch gains more from a full version than it takes to make one.
pub fn worth_waiting_from(compile_time: u64) -> u64 {
    compile_time * SPEED_UP / (SPEED_UP - 1)
}

/// The time on quick code after which the next launch on a crowded device waits. A kernel that has run so long, and is
/// launched yet again, usually has most of its launches ahead.
pub fn wait_after(compile_time: u64) -> u64 {
    compile_time / 8
}

/// The time on quick code that earns a compile on processors that are otherwise idle.
pub fn order_after(compile_time: u64) -> u64 {
    (compile_time / 256).max(500_000)
}

/// The same on optimized code, for a version with the further facts that all launches share.
pub fn order_specialized_after(compile_time: u64) -> u64 {
    (4 * order_after(compile_time)).min(SPECIALIZE_AFTER)
}

/// Whether a first launch had best skip quick code. `bytes` are those of its buffers.
pub fn is_large(work: Work, items: u64, bytes: u64) -> bool {
    /// A compile takes time for each operation that is written, and this many more.
    const FIXED_OPERATIONS: f64 = 100.0;
    const EXECUTIONS: f64 = 120_000.0;
    /// A few work-items with this much data each probably walk through it, and no thread could move to better code
    /// before they end.
    const FEW_ITEMS: u64 = 256;
    const BYTES_PER_ITEM: u64 = 8 << 10;
    let may_be_long = work.is_guess && items <= FEW_ITEMS && bytes >= items * BYTES_PER_ITEM;
    may_be_long || work.executed >= EXECUTIONS * (work.written + FIXED_OPERATIONS)
}
