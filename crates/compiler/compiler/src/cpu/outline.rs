//! Outlining: has LLVM work on a long function in pieces, since the time of many passes grows with the square of the
//! length.
//!
//! Each run of blocks with one entry becomes a function, and short loops stay whole. The pieces are joined again for
//! the vectorizer, whose result is split for good.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Builder, Machine, Module, Opcode, Place, Value, pipeline};
use ferrocl_spmd::applied;

use crate::native;

/// A function's weight is its instructions, and this much for each block.
const BLOCK_WEIGHT: usize = 6;
const LONG: usize = 16_000;
const PIECE: usize = 3000;
const MARK: &str = "ferrocl-piece";
/// In bytes. A smaller array may yet become values, which a stand-in for its lifetime would prevent.
const LARGE_ARRAY: u64 = 1024;
const LIFETIME_MARKERS: [(&str, &str); 2] =
    [("llvm.lifetime.start", "ferrocl.life_starts"), ("llvm.lifetime.end", "ferrocl.life_ends")];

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
    if !(promote_variables(function) && is_long(function) && pipeline::allows("outline")) {
        return Vec::new();
    }
    applied::record(function.module(), Optimization::Outlining);
    let before = function.module().defined_functions().count();
    native::outline(function, PIECE as u64, BLOCK_WEIGHT as u64);
    let pieces: Vec<_> = function.module().defined_functions().skip(before).collect();
    for piece in &pieces {
        piece.remove_attribute(Place::Function, "alwaysinline");
        piece.add_attribute(Place::Function, "noinline", 0);
        piece.add_attribute(Place::Function, "convergent", 0);
        piece.set_property(MARK, "true");
    }
    pieces
}

/// A piece cannot hold the lifetime markers of its caller's arrays, and the vectorizer needs those of large ones to
/// share their memory. So plain calls stand in for them until the pieces are joined.
fn split_for_now(function: Value) -> Vec<Value> {
    let (module, context) = (function.module(), function.context());
    for (marker, stand_in) in if is_long(function) { &LIFETIME_MARKERS[..] } else { &[] } {
        let is_marker = |at: &Value| at.callee().is_some_and(|callee| callee.name().starts_with(marker));
        for call in function.instructions().into_iter().filter(is_marker) {
            let array = call.operand(0);
            if array.is(Opcode::LLVMAlloca) && module.size_of(array.allocated_type()) >= LARGE_ARRAY {
                Builder::before(call).call(module.declare(stand_in, context.void().function(&[array.ty()])), &[array]);
                call.erase();
            }
        }
    }
    split(function)
}

fn rejoin(module: Module, machine: &Machine) {
    let pieces: Vec<_> = module.defined_functions().filter(|&function| is_piece(function)).collect();
    let callers: Vec<_> = pieces.iter().flat_map(|piece| piece.users()).map(|call| call.block().function()).collect();
    pieces.into_iter().for_each(native::dissolve);
    for (marker, stand_in) in LIFETIME_MARKERS {
        for call in module.calls(stand_in) {
            if call.operand(0).is(Opcode::LLVMAlloca) {
                Builder::before(call).math(marker, &call.arguments());
            }
            call.erase();
        }
    }
    for function in module.defined_functions().filter(|function| callers.contains(function)) {
        promote_variables(function);
        machine.optimize_function(function, "sroa,early-cse,simplifycfg");
    }
}

/// Runs `passes`, and leaves the functions whole.
pub fn optimize(module: Module, passes: &str, machine: &Machine) {
    module.defined_functions().for_each(|function| drop(split_for_now(function)));
    machine.optimize(module, passes);
    rejoin(module, machine);
}

/// Runs `passes`, and leaves the function whole.
pub fn optimize_function(function: Value, passes: &str, machine: &Machine) {
    split_for_now(function).into_iter().chain([function]).for_each(|each| machine.optimize_function(each, passes));
    rejoin(function.module(), machine);
}
