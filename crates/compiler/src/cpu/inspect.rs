//! Helps to find faults in the back end. Only a debug build does any of this.

use std::path::Path;

use ferrocl_abi::program::Kernel;
use ferrocl_llvm::Module;

pub fn stage(module: Module, kernel: &Kernel, name: &str) -> Result<(), String> {
    write(kernel, &format!("{name}.ll"), || module.to_string())?;
    if cfg!(debug_assertions) { module.verify() } else { Ok(()) }
}

/// Writes to the folder that `FERROCL_DUMP` names.
pub fn write(kernel: &Kernel, suffix: &str, text: impl FnOnce() -> String) -> Result<(), String> {
    let Some(folder) = std::env::var_os("FERROCL_DUMP").filter(|_| cfg!(debug_assertions)) else { return Ok(()) };
    std::fs::write(Path::new(&folder).join(format!("{}.{suffix}", kernel.name)), text())
        .map_err(|error| error.to_string())
}
