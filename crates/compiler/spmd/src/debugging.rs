//! The two calls by which a caller finds its way in the group function of [debuggable](crate::Options::is_debuggable)
//! code. The caller removes both.

use ferrocl_llvm::{Builder, Module, Value};

const BOUNDARY: &str = "ferrocl.boundary";
const SHOW_FRAME: &str = "ferrocl.show_frame";

/// Is called before and after each gang runs a region.
pub fn boundary(module: Module) -> Value {
    module.declare(BOUNDARY, module.context().void().function(&[]))
}

/// Takes a work-item's private pointer. A gang makes the call once, for its first active work-item.
pub fn show_frame(module: Module) -> Value {
    module.declare(SHOW_FRAME, module.context().void().function(&[module.context().pointer(0)]))
}

pub(crate) fn shows_frame(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.name() == SHOW_FRAME)
}

pub(crate) fn mark_boundary(builder: &Builder) {
    builder.call(boundary(builder.module()), &[]);
}
