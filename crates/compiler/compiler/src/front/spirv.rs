//! From SPIR-V to portable IR.

use ferrocl_abi::message::Dialect;
use ferrocl_llvm::{Context, Module, Opcode, Value};

use crate::front::clang::Translated;
use crate::front::options::Options;

pub fn translate(
    context: Context,
    words: &[u32],
    constants: &[(u32, impl AsRef<[u8]>)],
    dialect: &Dialect,
    options: &Options,
) -> Result<Translated, String> {
    let constants: Vec<_> = constants.iter().map(|(id, bytes)| (*id, bytes.as_ref())).collect();
    let text = ferrocl_spirv::translate(words, &constants, &dialect.features).map_err(|error| error.to_string())?;
    let module = context.parse(text.as_bytes()).and_then(|module| module.verify().map(|()| module));
    let module = module.map_err(|cause| format!("the SPIR-V module is not valid: {cause}"))?;
    if !options.rounds_divisions {
        allow_rounding_errors(module);
    }
    Ok(Translated { module, log: String::new(), files: Vec::new(), repeatable: true })
}

/// Says what Clang says of OpenCL C, so that both give the same results.
fn allow_rounding_errors(module: Module) {
    let context = module.context();
    let is_single = |at: &Value| at.ty().scalar() == context.float();
    for at in module.instructions().filter(is_single) {
        let is_root = at.callee().is_some_and(|callee| callee.name().starts_with("_Z4sqrt"));
        if is_root || at.is(Opcode::LLVMFDiv) {
            let ulps = context.float().float_constant(if is_root { 3.0 } else { 2.5 });
            at.set_metadata("fpmath", Some(context.metadata_node(&[ulps])));
        }
    }
}
