//! Gives the primitives of the built-in functions their meaning. Most are written in OpenCL C, in `cl/nvidia`.

use ferrocl_abi::launch::Grid;
use ferrocl_abi::program::ArgumentKind;
use ferrocl_abi::target::WARP;
use ferrocl_llvm::{Builder, Module, Place, Value};

use super::entry::Entry;
use super::inline_ptx::{self, Effect};
use crate::middle::Unit;
use crate::middle::primitives::{self, Constants, Reveals};
use crate::native::demangle;

pub const FILTER: &str = "llvm.nvvm.tex.unified.2d.v4f32.f32";
pub const SCRATCH: &str = "__ferrocl_group_scratch";

/// The built-in functions that all work-items of a sub-group must reach.
const UNIFORM: [&str; 7] = [
    "work_group_",
    "sub_group_barrier",
    "sub_group_any",
    "sub_group_all",
    "sub_group_broadcast(",
    "sub_group_reduce_",
    "sub_group_scan_",
];

/// Whether the results are the same for any blocks. The answer is the same for every version.
pub fn ignores_groups(unit: &Unit) -> bool {
    let kernel = unit.kernel;
    kernel.local_bytes == 0
        && kernel.required_local_size.is_none()
        && kernel.arguments.iter().all(|argument| argument.kind != ArgumentKind::Local)
        && primitives::most_revealed(unit.module) == Reveals::Nothing
        && !inline_ptx::any_has(unit.module, Effect::Thread)
}

pub fn is_in_range(module: Module) -> Value {
    module.declare("__nvidia_is_in_range", module.context().int(32).function(&[]))
}

/// Makes calls name the functions of `cl/nvidia`, and links those.
pub fn link(unit: &Unit) -> Result<(), String> {
    let module = unit.module;
    for (name, function) in primitives::used(module) {
        let own = format!("__nvidia_{name}");
        if primitives::reveals(&name) == Reveals::Neighbours {
            function.users().into_iter().for_each(|call| pass_lanes(call, &own));
        } else if ferrocl_builtins::shard_of(&own).is_some() {
            function.replace_uses(module.declare(&own, function.content_type()));
        }
    }
    if let Some(filter) = module.function("__image_linear") {
        filter.replace_uses(module.declare("__nvidia_image_linear", filter.content_type()));
    }
    is_in_range(module);
    unit.link_built_ins()
}

fn pass_lanes(call: Value, name: &str) {
    let builder = Builder::before(call);
    let (module, caller) = (builder.module(), demangle(&call.block().function().name()));
    let is_uniform = UNIFORM.iter().any(|start| caller.starts_with(start));
    let lanes = if is_uniform { "__nvidia_living_lanes" } else { "__nvidia_active_lanes" };
    let mut arguments = call.arguments();
    arguments.push(builder.call(module.declare(lanes, module.context().int(32).function(&[])), &[]));
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    call.replace_and_erase(builder.call(module.declare(name, call.ty().function(&types)), &arguments));
}

fn replace(module: Module, name: &str, value: impl Fn(Value) -> Value) {
    for call in module.calls(name) {
        call.replace_and_erase(value(call));
    }
}

/// What is known before anything is inlined.
pub fn fold_constants(entry: &Entry<'_>) {
    let module = entry.unit.module;
    let sub_group_width = entry.unit.kernel.required_sub_group_size.unwrap_or(WARP);
    let target = Constants { has_fma: true, has_exponents: false, is_gpu: true, estimate_bits: 22, sub_group_width };
    primitives::fold_constants(module, &target);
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
    replace(module, "__launch_filter", |call| {
        let builder = Builder::before(call);
        let texel = builder.intrinsic(FILTER, &[], &call.arguments());
        texel.add_attribute(Place::Function, "memory", 0);
        (0..4).fold(call.ty().poison(), |all, index| builder.with_lane(all, builder.member(texel, index), index))
    });
    replace(module, SCRATCH, |_| entry.dynamic_memory);
}

/// Needs all that reads the grid to have been inlined.
pub fn bind_grid(entry: &Entry<'_>) {
    replace(entry.unit.module, "__launch_grid", |_| entry.grid());
}
