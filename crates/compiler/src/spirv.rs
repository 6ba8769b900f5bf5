//! From SPIR-V to portable IR.

use ferrocl_abi::message::Dialect;
use ferrocl_llvm::Context;

use crate::clang::Translated;

pub fn translate(
    context: Context,
    words: &[u32],
    constants: &[(u32, impl AsRef<[u8]>)],
    dialect: &Dialect,
) -> Result<Translated, String> {
    let constants: Vec<_> = constants.iter().map(|(id, bytes)| (*id, bytes.as_ref())).collect();
    let text = ferrocl_spirv::translate(words, &constants, &dialect.features).map_err(|error| error.to_string())?;
    let module = context.parse(text.as_bytes()).and_then(|module| module.verify().map(|()| module));
    let module = module.map_err(|cause| format!("the SPIR-V module is not valid: {cause}"))?;
    Ok(Translated { module, log: String::new(), files: Vec::new(), repeatable: true })
}
