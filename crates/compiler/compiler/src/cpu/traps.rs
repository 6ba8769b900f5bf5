//! Makes a trap fail its launch, where the processor's instruction would end the host program. The work-item returns.

use ferrocl_abi::launch::Service;
use ferrocl_llvm::{Builder, Opcode, Value};
use ferrocl_spmd::intrinsic_name;

use crate::portable::PRIVATE;

pub fn is_trap(at: Value) -> bool {
    matches!(intrinsic_name(at).as_deref(), Some("trap" | "debugtrap"))
}

/// All functions with a trap have been inlined into `item`.
pub fn lower(item: Value) {
    let (context, module) = (item.context(), item.module());
    for trap in item.instructions().into_iter().filter(|&at| is_trap(at)) {
        let (pointer, end) = (context.pointer(PRIVATE), trap.block().terminator());
        let service = module.declare("__ferrocl_service", context.int(64).function(&[context.int(32), pointer]));
        Builder::before(trap).call(service, &[context.i32(Service::Trap as i64), pointer.undef()]);
        trap.erase();
        if end.is(Opcode::LLVMUnreachable) {
            Builder::before(end).ret(None);
            end.erase();
        }
    }
}
