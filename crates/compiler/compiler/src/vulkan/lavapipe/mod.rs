//! Passes for Mesa's software driver alone, which runs each subgroup as a coroutine that is suspended at barriers.

pub mod choices;
pub mod early_exits;
pub mod fenceless;
pub mod loop_limit;
pub mod padding;

use ferrocl_llvm::{Builder, Linkage, Module, Opcode, Value};
use ferrocl_spmd::detach_head;

use crate::portable::LOCAL;

fn add_local_word(module: Module, name: &str) -> Value {
    let ty = module.context().int(32);
    let word = module.add_variable(name, ty, LOCAL).aligned(4);
    word.set_initializer(ty.undef());
    word.set_linkage(Linkage::LLVMInternalLinkage);
    word
}

/// Adds code that every work-item runs last. It may have blocks of its own.
fn at_exit(function: Value, write: impl FnOnce(&Builder)) {
    function.optimize("mergereturn");
    let Some(exit) = function.instructions().into_iter().find(|at| at.is(Opcode::LLVMRet)) else { return };
    let builder = function.context().builder();
    builder.move_to_end(detach_head(exit));
    write(&builder);
    builder.jump(exit.block());
}
