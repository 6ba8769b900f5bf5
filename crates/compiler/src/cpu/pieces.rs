//! Has LLVM work on a long function in pieces, since the time of many passes grows with the square of the length.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Machine, Module, Place, Value};
use ferrocl_spmd::applied;

use super::defined_functions;
use crate::native;

/// A function's weight is its instructions, and this much for each block.
const BLOCK_WEIGHT: usize = 6;
const LONG: usize = 16_000;
const PIECE: usize = 3000;
const MARK: &str = "ferrocl-piece";

fn is_long(function: Value) -> bool {
    function.instructions().len() + BLOCK_WEIGHT * function.blocks().len() > LONG
}

pub fn is_piece(function: Value) -> bool {
    function.property(MARK).is_some()
}

/// Makes values of a long function's variables, ahead of the passes that would. Tells whether it was long.
fn promote_variables(function: Value) -> bool {
    let is_long = is_long(function);
    if is_long {
        function.optimize("unreachableblockelim");
        native::promote_variables(function);
    }
    is_long
}

/// Gives the new functions that it now calls, which have its properties.
pub fn split(function: Value) -> Vec<Value> {
    if !(promote_variables(function) && is_long(function)) {
        return Vec::new();
    }
    applied::record(function.module(), Optimization::Outlining);
    let before = defined_functions(function.module()).count();
    native::outline(function, PIECE as u64, BLOCK_WEIGHT as u64);
    let pieces: Vec<_> = defined_functions(function.module()).skip(before).collect();
    for piece in &pieces {
        piece.remove_attribute(Place::Function, "alwaysinline");
        piece.add_attribute(Place::Function, "noinline", 0);
        piece.add_attribute(Place::Function, "convergent", 0);
        piece.set_property(MARK, "true");
    }
    pieces
}

fn rejoin(module: Module, machine: &Machine) {
    let pieces: Vec<_> = defined_functions(module).filter(|&function| is_piece(function)).collect();
    let callers: Vec<_> = pieces.iter().flat_map(|piece| piece.users()).map(|call| call.block().function()).collect();
    pieces.into_iter().for_each(native::dissolve);
    for function in defined_functions(module).filter(|function| callers.contains(function)) {
        promote_variables(function);
        machine.optimize_function(function, "sroa,early-cse,simplifycfg");
    }
}

/// Runs `passes`, and leaves the functions whole.
pub fn optimize(module: Module, passes: &str, machine: &Machine) {
    defined_functions(module).for_each(|function| drop(split(function)));
    machine.optimize(module, passes);
    rejoin(module, machine);
}

/// Runs `passes`, and leaves the function whole.
pub fn optimize_function(function: Value, passes: &str, machine: &Machine) {
    split(function).into_iter().chain([function]).for_each(|each| machine.optimize_function(each, passes));
    rejoin(function.module(), machine);
}
