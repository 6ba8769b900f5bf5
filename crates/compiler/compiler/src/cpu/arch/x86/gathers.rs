//! Hides a constant address from the gathers and scatters that start at it.
//!
//! Such an address comes from an integer argument whose value a version relies on. LLVM 22's instruction selection moves
//! it from the base to the indices and back for ever.

use ferrocl_llvm::{Builder, Module, Opcode};

use crate::middle::prepare::fence::fenced;

pub fn hide_constant_bases(module: Module) {
    for addresses in module.instructions().filter(|at| at.is(Opcode::LLVMGetElementPtr) && at.ty().is_vector()) {
        let base = addresses.operand(0);
        if base.constant_opcode() == Some(Opcode::LLVMIntToPtr) {
            let builder = Builder::before(addresses);
            let number = builder.reinterpret(base, base.ty().with_scalar(module.context().int(64)));
            addresses.set_operand(0, builder.reinterpret(fenced(&builder, number), base.ty()));
        }
    }
}
