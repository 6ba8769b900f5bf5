//! Links the built-in functions that a module calls.

use ferrocl_builtins::shard_of;
use ferrocl_llvm::Module;

use crate::native;

/// A shard may call into others, so this goes on until nothing that a shard defines is missing.
pub fn link(module: Module) -> Result<(), String> {
    loop {
        let missing = module.functions().into_iter().filter(|function| function.is_declaration());
        let mut shards: Vec<_> = missing.filter_map(|function| shard_of(&function.name())).collect();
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
