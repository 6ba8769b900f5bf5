//! Helps to find faults in the back ends: `FERROCL_DUMP` writes each stage to a folder, and `FERROCL_VERIFY=1` runs
//! LLVM's verifier on it. A debug build always verifies.

use std::env;
use std::path::Path;

use ferrocl_abi::program::Kernel;
use ferrocl_llvm::Module;

pub fn stage(module: Module, kernel: &Kernel, name: &str) -> Result<(), String> {
    write(kernel, &format!("{name}.ll"), || module.to_string())?;
    if cfg!(debug_assertions) || env::var_os("FERROCL_VERIFY").is_some_and(|value| value == "1") {
        module.verify().map_err(|cause| format!("the IR of `{}` is not valid at `{name}`: {cause}", kernel.name))?;
    }
    Ok(())
}

pub fn write(kernel: &Kernel, suffix: &str, text: impl FnOnce() -> String) -> Result<(), String> {
    let Some(folder) = env::var_os("FERROCL_DUMP").filter(|folder| !folder.is_empty()) else { return Ok(()) };
    let path = Path::new(&folder).join(format!("{}.{suffix}", kernel.name));
    std::fs::write(&path, text()).map_err(|error| format!("cannot write {}: {error}", path.display()))
}
