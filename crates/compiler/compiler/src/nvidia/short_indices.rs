//! Hides how an index was made from a `char` or a `short`.
//!
//! LLVM 22's code generator makes one address from another, and moves constants out of an index. Both steps look through
//! an extension as if the narrow value could not wrap round: `p[(char)(i + 96)]` becomes `p[(char)i + 96]`. Neither
//! looks through `freeze`.

use std::collections::HashSet;

use ferrocl_llvm::{Builder, Module, Opcode, Value};

pub fn hide(module: Module) {
    for extension in module.instructions().filter(|&at| extends_short_result(at) && leads_to_address(at)) {
        let users = extension.users();
        let next = extension.next().expect("a block ends with a terminator");
        let frozen = Builder::before(next).freeze(extension);
        for user in users {
            user.replace_operand(extension, frozen);
        }
    }
}

fn extends_short_result(at: Value) -> bool {
    if !matches!(at.opcode(), Some(Opcode::LLVMSExt | Opcode::LLVMZExt)) {
        return false;
    }
    let short = at.operand(0);
    short.ty().is_int() && (2..32).contains(&short.ty().bits()) && !short.is(Opcode::LLVMLoad)
}

fn leads_to_address(value: Value) -> bool {
    use Opcode::*;
    let (mut pending, mut seen) = (value.users(), HashSet::new());
    while let Some(user) = pending.pop() {
        match user.opcode() {
            Some(LLVMGetElementPtr) => return true,
            Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMOr | LLVMXor | LLVMSExt | LLVMZExt | LLVMTrunc)
                if seen.insert(user) =>
            {
                pending.extend(user.users())
            }
            _ => {}
        }
    }
    false
}
