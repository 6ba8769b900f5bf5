//! LLVM's own passes for the GPU, with those that keep code from the faults of NVIDIA's assembler.

use ferrocl_llvm::{Machine, Module, Opcode, Type, Value};

use super::entry::Entry;
use crate::middle::inline;
use crate::native;

/// How long a loop may become by being unrolled completely, and how long if that puts a private array in registers.
const UNROLLED_INSTRUCTIONS: u64 = 1500;
const UNROLLED_INSTRUCTIONS_FOR_ARRAYS: u64 = 10_000;

/// Only the entry can read the grid, so all is inlined into it but the rare paths of built-in functions.
pub fn inline(entry: &Entry<'_>, machine: &Machine) {
    let module = entry.unit.module;
    if entry.unit.kernel.flushes_denormals {
        for function in module.defined_functions() {
            function.set_property("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
    }
    inline::force_into(entry.function, |_| false);
    machine.optimize(module, "always-inline,globaldce,function(sroa,early-cse,instsimplify,simplifycfg,sroa)");
}

/// Turns generic pointers into specific ones, and finds the arguments that are only read.
pub fn infer_spaces(module: Module, machine: &Machine) {
    machine.optimize(module, "function(instsimplify,simplifycfg,infer-address-spaces),cgscc(function-attrs)");
}

pub fn choose_unrolling(function: Value, machine: &Machine) {
    machine.optimize(function.module(), "function(instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate))");
    native::choose_unrolling(function, UNROLLED_INSTRUCTIONS, UNROLLED_INSTRUCTIONS_FOR_ARRAYS);
}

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
