//! The primitives that are the same on all GPUs. They are written in OpenCL C, in `cl/gpu`.

use ferrocl_abi::launch::Grid;
use ferrocl_abi::program::ArgumentKind;
use ferrocl_llvm::{Builder, Module, Value};

use super::Isa;
use super::entry::Entry;
use crate::middle::Unit;
use crate::middle::primitives::{self, Reveals};

pub const SCRATCH: &str = "__ferrocl_group_scratch";

/// Whether the results are the same for any blocks. The answer is the same for every version.
pub fn ignores_groups(unit: &Unit, isa: &Isa) -> bool {
    let kernel = unit.kernel;
    kernel.local_bytes == 0
        && kernel.required_local_size.is_none()
        && kernel.arguments.iter().all(|argument| argument.kind != ArgumentKind::Local)
        && primitives::most_revealed(unit.module) == Reveals::Nothing
        && !(isa.observes_threads)(unit.module)
}

pub fn is_in_range(module: Module) -> Value {
    module.declare("__gpu_is_in_range", module.context().int(32).function(&[]))
}

/// Makes the calls of each primitive name the function that defines it, if one does, and links those. A back end's own
/// functions start with `prefix`.
pub fn link(unit: &Unit, prefix: &str) -> Result<(), String> {
    let module = unit.module;
    for (name, function) in primitives::used(module) {
        let candidates = [format!("{prefix}{name}"), format!("__gpu_{name}")];
        if let Some(own) = candidates.iter().find(|own| ferrocl_builtins::shard_of(own).is_some()) {
            function.replace_uses(module.declare(own, function.content_type()));
        }
    }
    if let Some(filter) = module.function("__image_linear") {
        filter.replace_uses(module.declare(&format!("{prefix}image_linear"), filter.content_type()));
    }
    is_in_range(module);
    unit.link_built_ins()
}

/// Replaces each call of a function.
pub fn replace(module: Module, name: &str, value: impl Fn(Value) -> Value) {
    for call in module.calls(name) {
        call.replace_and_erase(value(call));
    }
}

/// What is known of the launch before anything is inlined.
pub fn fold_launch(entry: &Entry<'_>) {
    let module = entry.unit.module;
    let constants = [
        ("__launch_is_narrow", entry.unit.version.facts.narrow.into()),
        ("__launch_is_one_dimensional", entry.unit.version.facts.one_dimensional.into()),
        ("__launch_is_free_of_groups", entry.is_free_of_groups.into()),
        ("__launch_copies", entry.coarsening_factor.into()),
        ("__launch_output_words", Grid::OUTPUT_WORDS as i64),
    ];
    for (name, value) in constants {
        replace(module, name, |call| call.ty().constant(value));
    }
    replace(module, "__launch_fixed_side", |call| {
        let sides = entry.fixed_size.unwrap_or_default().map(|side| call.ty().constant(side.into()));
        Builder::before(call).extract(Value::vector(&sides), call.operand(0))
    });
}

/// Needs all that reads the grid to have been inlined.
pub fn bind_grid(entry: &Entry<'_>) {
    replace(entry.unit.module, "__launch_grid", |_| entry.grid());
}
