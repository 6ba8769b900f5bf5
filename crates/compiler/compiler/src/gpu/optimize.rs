//! LLVM's own passes, as they suit a GPU.

use ferrocl_llvm::{Machine, Module, Opcode, Value, pipeline};

use super::entry::Entry;
use crate::middle::inline;
use crate::middle::prepare::Floats;
use crate::native;

/// How long a loop may become by being unrolled completely, and how long if that puts a private array in registers.
const UNROLLED_INSTRUCTIONS: u64 = 1500;
const UNROLLED_INSTRUCTIONS_FOR_ARRAYS: u64 = 10_000;
const UNROLL_MARKED: &str = "loop-unroll<O1;no-partial;no-runtime;no-peeling;no-upperbound>,sroa,\
    early-cse,instcombine<no-verify-fixpoint>,simplifycfg";

/// Only the entry can read the grid, so all is inlined into it but the rare paths of built-in functions.
pub fn inline(entry: &Entry<'_>, machine: &Machine, floats: Floats) {
    let module = entry.unit.module;
    if !floats.flushed_bits.is_empty() {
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

/// No array of more than `largest_array` bytes is worth unrolling for.
pub fn choose_unrolling(function: Value, machine: &Machine, largest_array: u64) {
    machine.optimize(function.module(), "function(instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate))");
    let choose =
        || native::choose_unrolling(function, UNROLLED_INSTRUCTIONS, UNROLLED_INSTRUCTIONS_FOR_ARRAYS, largest_array);
    choose();
    // A loop is far shorter than it seemed once the arrays in it have become registers.
    let has_arrays = function.instructions().iter().any(|at| at.is(Opcode::LLVMAlloca));
    if has_arrays && pipeline::allows("unroll-after-arrays") {
        machine.optimize_function(function, UNROLL_MARKED);
        choose();
    }
}
