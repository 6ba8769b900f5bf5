//! Records which optimizations were applied. The record is named metadata of the module, so any pass can add to it.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::Module;

fn flag(optimization: Optimization) -> String {
    format!("ferrocl.applied.{}", optimization.name())
}

pub fn record(module: Module, optimization: Optimization) {
    module.set_flag(&flag(optimization));
}

/// Records those of the optimizations that are paired with true.
pub fn record_each(module: Module, optimizations: &[(Optimization, bool)]) {
    for &(optimization, is_applied) in optimizations {
        if is_applied {
            record(module, optimization);
        }
    }
}

pub fn list(module: Module) -> Vec<Optimization> {
    Optimization::ALL.iter().copied().filter(|&optimization| module.has_flag(&flag(optimization))).collect()
}
