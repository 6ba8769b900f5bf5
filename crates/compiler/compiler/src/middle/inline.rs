//! Marks functions for inlining. Every back end flattens its kernel, since primitives get their meaning from the
//! parameters of one function.

use ferrocl_llvm::{Place, Value};

/// Whether a function is one of the pure built-in ones for rare arguments, which always stay calls.
pub fn is_rare_path(function: Value) -> bool {
    function.has_attribute(Place::Function, "noinline")
        && function.attribute_value(Place::Function, "memory") == Some(0)
        && function.name().starts_with("__clc_")
}

/// Marks all functions but `root`, the rare paths and those that `is_kept` chooses.
pub fn force_into(root: Value, is_kept: impl Fn(Value) -> bool) {
    for function in root.module().defined_functions() {
        if function != root && !is_rare_path(function) && !is_kept(function) {
            force(function);
        }
    }
}

pub fn force(function: Value) {
    for holder in function.users().into_iter().filter(|user| user.callee().is_some()).chain([function]) {
        holder.remove_attribute(Place::Function, "noinline");
        // Inlining a `restrict` pointer would promise that barriers leave its memory alone.
        for index in 0..function.parameters().len() as u32 {
            holder.remove_attribute(Place::Parameter(index), "noalias");
        }
    }
    function.remove_attribute(Place::Function, "optnone");
    function.add_attribute(Place::Function, "alwaysinline", 0);
}
