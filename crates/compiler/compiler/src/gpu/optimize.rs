//! LLVM's own passes, as they suit a GPU.

use ferrocl_llvm::{Machine, Module, Value};

use super::entry::Entry;
use crate::middle::inline;
use crate::middle::prepare::Floats;
use crate::native;

/// How long a loop may become by being unrolled completely, and how long if that puts a private array in registers.
const UNROLLED_INSTRUCTIONS: u64 = 1500;
const UNROLLED_INSTRUCTIONS_FOR_ARRAYS: u64 = 10_000;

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
    native::choose_unrolling(function, UNROLLED_INSTRUCTIONS, UNROLLED_INSTRUCTIONS_FOR_ARRAYS, largest_array);
}
