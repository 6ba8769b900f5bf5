//! Specialization: puts a version's facts into the code as constants.
//!
//! `parameters` are the values that stand for the kernel's arguments in the function that a back end has wrapped it in.

use std::mem::offset_of;

use ferrocl_abi::launch::Image;
use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::program::ArgumentKind;
use ferrocl_llvm::{Builder, Value};
use ferrocl_spmd::{applied, object_of};

use super::{Unit, primitives};

/// The size of every work-group, if that is certain.
pub fn local_size(unit: &Unit) -> Option<[u32; 3]> {
    unit.version.facts.local_size.or(unit.kernel.required_local_size.filter(|_| unit.kernel.uniform_groups))
}

/// Replaces the integers and samplers whose values the version relies on.
pub fn fix_arguments(unit: &Unit, parameters: &[Value]) {
    for (index, bytes) in &unit.version.facts.values {
        let (parameter, kind) = (parameters[*index as usize], unit.kernel.arguments[*index as usize].kind);
        let ty = parameter.ty();
        let is_number = matches!(kind, ArgumentKind::Sampler | ArgumentKind::Value { integer: true });
        if is_number && ty.is_scalar() && ty.bits() as usize == 8 * bytes.len() {
            applied::record(unit.module, Optimization::FixedArguments);
            let number = bytes.iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte));
            let builder = Builder::before(parameter.parent_function().entry().terminator());
            parameter.replace_uses(builder.reinterpret(ty.context().int(ty.bits()).constant(number), ty));
        }
    }
}

/// Answers each question for an image's format, with a constant or else with a load from its record.
pub fn fold_image_formats(unit: &Unit, parameters: &[Value]) {
    for call in primitives::calls(unit.module, "image_format") {
        let (image, builder) = (call.operand(0), Builder::before(call));
        let is_of_image = |&&(index, _): &&(u32, u32)| object_of(image) == Some(parameters[index as usize]);
        call.replace_and_erase(match unit.version.facts.image_formats.iter().find(is_of_image) {
            Some(&(_, format)) => call.ty().constant(format.into()),
            None => builder.load(call.ty(), builder.offset_by(image, offset_of!(Image, format) as i64)),
        });
    }
}
