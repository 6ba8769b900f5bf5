//! Gives the primitives of the built-in functions their meaning. Most are written in OpenCL C, in `cl/nvidia`.

use std::mem::offset_of;

use ferrocl_abi::launch::{Grid, Image};
use ferrocl_abi::program::{ArgumentKind, Kernel};
use ferrocl_abi::target::WARP;
use ferrocl_llvm::{Builder, Module, Place, Value};

use super::entry::Entry;
use crate::native::demangle;

pub const FILTER: &str = "llvm.nvvm.tex.unified.2d.v4f32.f32";
pub const SCRATCH: &str = "__ferrocl_group_scratch";

/// The primitives that show neither the group of a work-item nor its place there.
const FREE_OF_GROUPS: &str = "global_id global_size global_offset work_dim has_fma is_gpu is_local is_private \
    image_format rsqrt_estimate estimate_bits clock service variables has_exponents scale_f32 scale_f64 exponent_f32 \
    exponent_f64 significand_f32 significand_f64";
const OVER_LANES: [&str; 5] = ["sub_group_barrier", "ballot", "shuffle_", "reduce_", "scan_"];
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

fn primitives(module: Module) -> impl Iterator<Item = (String, Value)> {
    let used = module.functions().into_iter().filter(|function| function.is_declaration() && function.is_used());
    used.filter_map(|function| Some((function.name().strip_prefix("__ferrocl_")?.to_owned(), function)))
}

/// Whether the results are the same for any blocks. The answer is the same for every version.
pub fn ignores_groups(module: Module, kernel: &Kernel) -> bool {
    kernel.local_bytes == 0
        && kernel.required_local_size.is_none()
        && kernel.arguments.iter().all(|argument| argument.kind != ArgumentKind::Local)
        && primitives(module).all(|(name, _)| FREE_OF_GROUPS.split_whitespace().any(|free| free == name))
}

pub fn is_in_range(module: Module) -> Value {
    module.declare("__nvidia_is_in_range", module.context().int(32).function(&[]))
}

/// Makes calls name the functions of `cl/nvidia`, which are then to be linked.
pub fn redirect(module: Module) {
    for (name, function) in primitives(module) {
        let own = format!("__nvidia_{name}");
        if OVER_LANES.iter().any(|kind| name.starts_with(kind)) {
            function.users().into_iter().for_each(|call| pass_lanes(call, &own));
        } else if ferrocl_builtins::shard_of(&own).is_some() {
            function.replace_uses(module.declare(&own, function.content_type()));
        }
    }
    if let Some(filter) = module.function("__image_linear") {
        filter.replace_uses(module.declare("__nvidia_image_linear", filter.content_type()));
    }
    is_in_range(module);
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
pub fn fold_constants(module: Module, entry: &Entry<'_>) {
    let constants = [
        ("__ferrocl_has_fma", 1),
        ("__ferrocl_has_exponents", 0),
        ("__ferrocl_is_gpu", 1),
        ("__ferrocl_estimate_bits", 22),
        ("__ferrocl_sub_group_width", WARP.into()),
        ("__launch_is_narrow", entry.version.facts.narrow.into()),
        ("__launch_is_one_dimensional", entry.version.facts.one_dimensional.into()),
        ("__launch_is_free_of_groups", entry.is_free_of_groups.into()),
        ("__launch_copies", entry.copies.into()),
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

/// What needs the entry's parameters.
pub fn fold_launch(module: Module, entry: &Entry<'_>) {
    replace(module, "__launch_grid", |_| entry.grid());
    replace(module, "__ferrocl_image_format", |call| {
        let (image, builder) = (call.operand(0), Builder::before(call));
        match entry.version.facts.image_formats.iter().find(|(index, _)| entry.function.parameter(*index) == image) {
            Some(&(_, format)) => call.ty().constant(format.into()),
            None => builder.load(call.ty(), builder.offset_by(image, offset_of!(Image, format) as i64)),
        }
    });
}
