//! Passes of LLVM that keep code from the faults of NVIDIA's assembler.

use ferrocl_llvm::{Machine, Module, Opcode, Type};

/// The assembler gets some loops with several entries wrong.
pub fn make_reducible(module: Module, machine: &Machine) {
    machine.optimize(module, "function(lower-switch,fix-irreducible)");
}

/// The assembler can lose the constant of an `add.s16x2`, which is what vectors of small integers become on Hopper.
pub fn scalarize_short_integers(module: Module, machine: &Machine) {
    use Opcode::*;
    let is_packed = |ty: Type| ty.is_vector() && ty.scalar().is_int() && (8..=16).contains(&ty.scalar().bits());
    let arithmetic = [LLVMAdd, LLVMSub, LLVMMul, LLVMSDiv, LLVMUDiv, LLVMSRem, LLVMURem, LLVMCall];
    if module.instructions().any(|at| is_packed(at.ty()) && arithmetic.iter().any(|&opcode| at.is(opcode))) {
        machine.optimize(module, "function(scalarizer)");
    }
}
