//! PTX's `trap` would end the CUDA context, with all that the process has on that GPU, and Vulkan has none. So a
//! work-item that traps sets the launch's flag and returns, and the driver fails the launch.

use std::mem::offset_of;

use ferrocl_abi::launch::Grid;
use ferrocl_llvm::{Builder, Opcode};

use super::entry::Entry;
use crate::portable::GLOBAL;

const TRAPS: [&str; 2] = ["llvm.trap", "llvm.debugtrap"];

/// Returns whether the kernel may trap. It runs last, so that the optimizer still sees paths that do not return.
pub fn lower(entry: &Entry<'_>) -> bool {
    let module = entry.function.module();
    let calls = TRAPS.into_iter().flat_map(|name| module.calls(name));
    let calls: Vec<_> = calls.filter(|call| call.block().function() == entry.function).collect();
    for &call in &calls {
        let (builder, end) = (Builder::before(call), call.block().terminator());
        set_flag(entry, &builder, 1);
        call.erase();
        if end.is(Opcode::LLVMUnreachable) {
            Builder::before(end).ret(None);
            end.erase();
        }
    }
    !calls.is_empty()
}

pub fn set_flag(entry: &Entry<'_>, builder: &Builder, value: u32) {
    let (context, field) = (builder.context(), builder.offset_by(entry.grid(), offset_of!(Grid, trap_flag) as i64));
    builder.store(context.i32(value.into()), builder.load(context.pointer(GLOBAL), field));
}
