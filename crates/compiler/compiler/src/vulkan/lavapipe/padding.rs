//! Ends the lanes that fill up a subgroup but have no work-item.
//!
//! An old lavapipe masks their accesses, so that they load zeros, but lets them keep a loop going. Their subgroup then
//! uses up its [rounds](super::loop_limit), and passes more barriers than the others.

use ferrocl_llvm::Value;
use ferrocl_spmd::{detach_head, has_cycle};

/// Tells whether the lane is in a ballot of all.
pub const IS_INVOCATION: &str = "__spirv_is_invocation";

/// This comes after all that is added at the exit, which those lanes must not run either.
pub fn return_at_once(function: Value) {
    if !has_cycle(function) {
        return;
    }
    let (context, first_branch) = (function.context(), function.entry().terminator());
    let builder = context.builder();
    builder.move_to_end(detach_head(first_branch));
    let is_invocation = builder.call(function.module().declare(IS_INVOCATION, context.int(1).function(&[])), &[]);
    let exit = builder.new_block("padding");
    builder.branch(is_invocation, first_branch.block(), exit);
    builder.move_to_end(exit);
    builder.ret(None);
}
