//! Gives the primitives of the built-in functions their meaning. Most are written in OpenCL C, in `cl/vulkan`.

use ferrocl_abi::launch::TexturedImage;
use ferrocl_abi::program::{Access, ArgumentKind, ImageShape};
use ferrocl_abi::vulkan::{Abilities, Arithmetic, LARGEST_GROUP, MOST_TEXTURES, Profile};
use ferrocl_llvm::{Builder, Linkage, Module, Place, Type, Value};
use ferrocl_spmd::object_of;

use super::floats;
use crate::gpu;
use crate::gpu::entry::Entry;
use crate::gpu::primitives::{SCRATCH, replace};
use crate::middle::primitives::{self, Constants};
use crate::portable::LOCAL;

/// Calls a function whose result depends on its arguments alone.
pub fn call_pure(builder: &Builder, name: &str, result: Type, arguments: &[Value]) -> Value {
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
    let function = builder.module().declare(name, result.function(&types));
    for attribute in ["memory", "nounwind", "willreturn", "speculatable"] {
        function.add_attribute(Place::Function, attribute, 0);
    }
    builder.call(function, arguments)
}

/// What is known before anything is inlined.
pub fn fold_constants(entry: &Entry<'_>, profile: &Profile) {
    let module = entry.unit.module;
    let sub_group_width = entry.unit.kernel.required_sub_group_size.unwrap_or(profile.usual_sub_group_size());
    let has_fma = floats::has_fma(profile);
    let target = Constants { has_fma, has_exponents: false, is_gpu: true, estimate_bits: 22, sub_group_width };
    primitives::fold_constants(module, &target);
    gpu::primitives::fold_launch(entry);
    fold_profile(module, profile);
    bound_ids(entry, profile);
    if !module.calls(SCRATCH).is_empty() {
        let largest = entry.fixed_size.map_or(LARGEST_GROUP, |sides| sides.into_iter().fold(1, u32::saturating_mul));
        let ty = module.context().int(64).array(largest.div_ceil(sub_group_width).into());
        let scratch = module.add_variable("scratch", ty, LOCAL).aligned(8);
        scratch.set_initializer(ty.undef());
        scratch.set_linkage(Linkage::LLVMInternalLinkage);
        replace(module, SCRATCH, |_| scratch);
    }
}

/// The constants that `cl/vulkan/vulkan.h` declares.
pub fn fold_profile(module: Module, profile: &Profile) {
    let constants = [
        ("__profile_sub_group_size", profile.sub_group_size),
        ("__profile_has_sub_group_arithmetic", profile.abilities.contains(Abilities::SUB_GROUP_ARITHMETIC).into()),
        ("__profile_keeps_denormals", profile.single.contains(Arithmetic::KEEPS_DENORMALS).into()),
        ("__profile_fuses_f32", profile.single.contains(Arithmetic::FUSED_FMA).into()),
        ("__profile_fuses_f64", profile.double.contains(Arithmetic::FUSED_FMA).into()),
    ];
    for (name, value) in constants {
        replace(module, name, |call| call.ty().constant(value.into()));
    }
}

/// Tells the optimizer the ranges of the ids, which keeps the arithmetic on them in 32 bits.
fn bound_ids(entry: &Entry<'_>, profile: &Profile) {
    let module = entry.unit.module;
    let bound = |name: &str, start: u32, end: u32| {
        let range = module.context().metadata_node(&[start, end].map(|limit| module.context().i32(limit.into())));
        for call in module.calls(name) {
            call.set_metadata("range", Some(range));
            call.operand(0).add_attribute(Place::Function, "speculatable", 0);
        }
    };
    for (axis, side) in ["x", "y", "z"].into_iter().zip(entry.fixed_size.unwrap_or([LARGEST_GROUP; 3])) {
        bound(&format!("__launch_thread_{axis}"), 0, side);
        bound(&format!("__launch_threads_{axis}"), 1, LARGEST_GROUP + 1);
        bound(&format!("__launch_block_{axis}"), 0, i32::MAX as u32);
    }
    bound("__spirv_subgroup_invocation", 0, profile.sub_group_size);
}

/// Answers each question whether an image has textures. Needs all that asks to have been inlined.
pub fn choose_textures(entry: &Entry<'_>) {
    let filtered = ArgumentKind::Image { shape: ImageShape::Image2d, access: Access::ReadOnly };
    let is_textured = |&&(index, format): &&(u32, u32)| {
        format & TexturedImage::FLAG != 0 && entry.unit.kernel.arguments[index as usize].kind == filtered
    };
    let textured = || entry.unit.version.facts.image_formats.iter().filter(is_textured).take(MOST_TEXTURES);
    replace(entry.unit.module, "__launch_texture", |call| {
        let image = object_of(call.operand(0));
        let found = textured().find(|&&(index, _)| image == Some(entry.function.parameter(index)));
        call.ty().constant(found.map_or(-1, |&(index, _)| index.into()))
    });
}
