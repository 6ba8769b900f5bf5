//! Decides which long built-in functions stay calls.
//!
//! A copy for each call runs fastest, since the vectors of a gang then overlap their latencies. One body for all calls
//! is widened and compiled once. The results are the same.

use ferrocl_abi::code::Tier;
use ferrocl_builtins::shard_of;
use ferrocl_llvm::{Machine, Module, Place, Value};
use ferrocl_spmd::primitive::Primitive;

use crate::middle::inline;

const CANDIDATE: &str = "ferrocl-shared";
/// With fewer instructions, a function costs about as much as its call.
const SHORTEST: usize = 16;
/// The instructions that further copies may add to a full version.
const BUDGET: usize = 6000;

/// Keeps the long functions as calls until [`inline_some`] has counted them.
pub fn mark_candidates(module: Module) {
    module.defined_functions().filter(|&function| is_candidate(function)).for_each(mark);
}

pub fn mark(function: Value) {
    function.add_attribute(Place::Function, "noinline", 0);
    function.set_property(CANDIDATE, "true");
}

pub fn is_marked(function: Value) -> bool {
    function.property(CANDIDATE).is_some()
}

fn is_candidate(function: Value) -> bool {
    let is_scalar = |value: &Value| value.ty().is_scalar() && !value.ty().is_pointer();
    function.attribute_value(Place::Function, "memory") == Some(0)
        && !function.has_attribute(Place::Function, "alwaysinline")
        && function.content_type().result().is_scalar()
        && function.parameters().iter().all(is_scalar)
        && !function.name().starts_with("__clc_")
        && shard_of(&function.name()).is_some()
        && function.instructions().len() >= SHORTEST
        && ignores_position(function, 0)
}

/// A program may define a function under the name of a built-in one, and make it recursive.
fn ignores_position(function: Value, depth: u32) -> bool {
    let allows = |callee: Value| match Primitive::named(&callee.name()) {
        Some(primitive) => primitive == Primitive::Elementwise,
        None => callee.is_intrinsic() || (!callee.is_declaration() && ignores_position(callee, depth + 1)),
    };
    depth < 4 && function.instructions().into_iter().filter_map(Value::callee).all(allows)
}

/// Inlines the candidates whose copies cost least. One with a single call costs nothing.
pub fn inline_some(module: Module, machine: &Machine, tier: Tier) {
    let cost = |function: &Value| function.users().len().saturating_sub(1) * function.instructions().len();
    let mut candidates: Vec<_> = module.defined_functions().filter(|&function| is_marked(function)).collect();
    candidates.sort_by_cached_key(cost);
    let (budget, mut total) = (if tier == Tier::Full { BUDGET } else { 0 }, 0);
    candidates.retain(|function| {
        total += cost(function);
        total <= budget
    });
    if !candidates.is_empty() {
        candidates.into_iter().for_each(inline::force);
        machine.optimize(module, "always-inline,globaldce");
    }
}
