//! Removes the function pointers that blocks bring. Clang calls a block directly, and the driver knows an enqueued
//! one by the number of its kernel.

use ferrocl_abi::program::Kernel;
use ferrocl_llvm::{Module, Opcode};

pub fn number(module: Module, kernels: &[Kernel], wanted: &Kernel) {
    let context = module.context();
    let builder = context.builder();
    let mut enqueued = Vec::new();
    for function in module.functions() {
        let mut pointers = function.users();
        pointers.retain(|user| user.constant_opcode() == Some(Opcode::LLVMAddrSpaceCast));
        if pointers.is_empty() {
            continue;
        }
        let name = function.name();
        let index = kernels.iter().position(|kernel| kernel.hidden && kernel.name == name);
        let number = context.i64(index.map_or(0, |index| index as i64 + 1));
        for pointer in pointers {
            pointer.replace_uses(builder.cast(Opcode::LLVMIntToPtr, number, pointer.ty()));
        }
        if index.is_some() && name != wanted.name {
            enqueued.push(function);
        }
    }
    for kernel in enqueued {
        kernel.replace_and_erase(kernel.ty().zero());
    }
}
