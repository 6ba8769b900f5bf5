//! Links the built-in functions that a module calls.

use ferrocl_builtins::{scalar_form, shard_of};
use ferrocl_llvm::{Module, Value};

use super::prepare::library;
use crate::native;
use crate::portable::{SAMPLER_CONSTANT, VARIABLES};

/// The property that names the scalar function which a vector one calls for each component.
pub const BY_COMPONENTS: &str = "ferrocl-components";

/// Whether a function that the program only declares gets a meaning in the middle or in a back end.
pub fn is_provided(function: Value) -> bool {
    if function.is_intrinsic() {
        return library::is_supported(&ferrocl_spmd::base_name(function));
    }
    let name = function.name();
    ["printf", SAMPLER_CONSTANT, VARIABLES].contains(&&*name)
        || shard_of(&name).is_some()
        || for_each_component(function).is_some()
}

/// A shard may call into others, so this goes on until nothing that a shard defines is missing.
pub fn link(module: Module) -> Result<(), String> {
    let missing = || module.functions().into_iter().filter(|function| function.is_declaration());
    loop {
        for function in missing() {
            if let Some(scalar) = for_each_component(function) {
                define_by_components(function, &scalar);
            }
        }
        let mut shards: Vec<_> = missing().filter_map(|function| shard_of(&function.name())).collect();
        if shards.is_empty() {
            return Ok(());
        }
        shards.sort_unstable();
        shards.dedup();
        for shard in shards {
            native::link_needed(module, module.context().parse_lazily(shard.bitcode())?)?;
        }
    }
}

/// The name of the scalar function that gives each component of this one's result.
fn for_each_component(function: Value) -> Option<String> {
    let result = function.content_type().result();
    let fits = |parameter: &Value| !parameter.ty().is_vector() || parameter.ty().length() == result.length();
    (result.is_vector() && function.parameters().iter().all(fits)).then(|| scalar_form(&function.name()))?
}

fn define_by_components(function: Value, scalar: &str) {
    let (context, parameters, ty) = (function.context(), function.parameters(), function.content_type().result());
    let types: Vec<_> = parameters.iter().map(|parameter| parameter.ty().scalar()).collect();
    function.set_property(BY_COMPONENTS, scalar);
    // With line tables, Clang describes the declaration in a way that a definition may not have.
    function.remove_subprogram();
    let scalar = function.module().declare(scalar, ty.scalar().function(&types));
    let builder = context.builder();
    builder.move_to_end(context.append_block(function, ""));
    let result = (0..ty.length() as u32).fold(ty.poison(), |result, index| {
        let component = |&value: &Value| if value.ty().is_vector() { builder.lane(value, index) } else { value };
        let arguments: Vec<_> = parameters.iter().map(component).collect();
        builder.with_lane(result, builder.call(scalar, &arguments), index)
    });
    builder.ret(Some(result));
}
