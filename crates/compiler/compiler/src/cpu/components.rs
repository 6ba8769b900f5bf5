//! Gives vector bodies to the built-in functions that were defined component by component.

use ferrocl_llvm::{Builder, Machine, Module, Value};
use ferrocl_spmd::target::CpuTarget;

use super::shared_calls;
use crate::middle::builtins::BY_COMPONENTS;
use crate::middle::inline::{self, is_rare_path};

const SHORT: usize = 16;

/// The function that gives each component of this one's result.
pub fn scalar_of(function: Value) -> Option<Value> {
    function.module().function(&function.property(BY_COMPONENTS)?)
}

fn is_flat(at: Value) -> bool {
    let has_vector = at.operands().chain([at]).any(|value| value.ty().is_vector());
    !has_vector && at.callee().is_none_or(|callee| callee.is_intrinsic() || is_rare_path(callee))
}

/// Those whose vectors fit a register.
pub fn widen_all(module: Module, target: &CpuTarget, machine: &Machine) {
    widen(module, target, machine, |_, lanes| lanes <= target.lanes);
}

/// Those that are a few instructions, so that they do not stand in the way of keeping vectors whole.
pub fn widen_short(module: Module, target: &CpuTarget, machine: &Machine) {
    let is_short = |scalar: Value| scalar.blocks().len() == 1 && scalar.instructions().len() <= SHORT;
    widen(module, target, machine, |scalar, _| is_short(scalar) && !shared_calls::is_marked(scalar));
}

fn widen(module: Module, target: &CpuTarget, machine: &Machine, suits: impl Fn(Value, u32) -> bool) {
    let pairs = module.defined_functions().filter_map(|function| Some((function, scalar_of(function)?)));
    for (function, scalar) in pairs.collect::<Vec<_>>() {
        let lanes = function.content_type().result().length() as u32;
        if !lanes.is_power_of_two() || !suits(scalar, lanes) || !scalar.instructions().into_iter().all(is_flat) {
            continue;
        }
        let Some(wide) = ferrocl_spmd::vector_form(scalar, lanes, target) else { continue };
        let result = function.entry().terminator();
        let builder = Builder::before(result);
        let spread = |value: Value| if value.ty().is_vector() { value } else { builder.splat(value, lanes) };
        let all_lanes = function.context().int(1).vector(lanes).constant(1);
        let arguments: Vec<_> = function.parameters().into_iter().map(spread).chain([all_lanes]).collect();
        let call = builder.call(wide, &arguments);
        result.set_operand(0, builder.member(call, 0));
        // The calls of the scalar function are pure, and now unused.
        let old = function.instructions().into_iter().filter(|at| at.callee() == Some(scalar));
        old.for_each(|old| old.replace_and_erase(old.ty().poison()));
        machine.optimize_function(function, "adce");
        if shared_calls::is_marked(scalar) {
            shared_calls::mark(wide);
        } else {
            inline::force(wide);
        }
    }
}
