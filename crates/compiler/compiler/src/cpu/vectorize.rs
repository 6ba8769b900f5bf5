//! Hands the item function to the vectorizer, and writes the entry around the group functions that come back.

use std::collections::HashSet;

use ferrocl_abi::code::{CpuNeeds, Forms, Remark, Tier};
use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Linkage, Value, pipeline};
use ferrocl_spmd::{Options, Vectorized, applied};

use super::{Compilation, entry, optimize, remarks};
use crate::native;

#[derive(Default)]
pub struct Groups {
    /// The symbol that the driver calls.
    pub entry: String,
    /// What the group functions ask of a launch.
    pub needs: CpuNeeds,
    pub remarks: Vec<Remark>,
}

pub(super) fn run(compilation: &Compilation) -> Groups {
    let Compilation { item, machine, tiling, .. } = compilation;
    let options = options(compilation);
    // The vectorizer consumes its input, so the scalar form needs a copy from before.
    let may_need_copy = options.tier == Tier::Full && options.scalar_reason.is_none();
    let copy = may_need_copy.then(|| native::copy_function(item.function));
    if let Some(copy) = copy {
        copy.set_linkage(Linkage::LLVMInternalLinkage);
    }
    // A group that waits may be waiting for another, which then needs a thread of its own.
    let is_sequential = options.is_debuggable && !ferrocl_spmd::may_wait(item.function);
    let first = ferrocl_spmd::vectorize(item.function, machine, options.clone());
    let mut forms = first.forms;
    let mut scalar = None;
    if let Forms::Both { .. } | Forms::ByTileSize = forms {
        if let Some(copy) = copy
            && pipeline::allows("add-scalar-form")
        {
            applied::record(compilation.module, Optimization::ScalarForm);
            let options = Options { scalar_reason: Some("this is the scalar form"), ..options };
            scalar = Some(ferrocl_spmd::vectorize(copy, machine, options));
        } else {
            forms = Forms::Vector;
        }
    }

    let all: Vec<&Vectorized> = [&first].into_iter().chain(&scalar).collect();
    for form in all.iter().filter(|form| form.forms == Forms::Scalar) {
        form.function.set_property(optimize::SCALAR, "true");
    }
    let needs = CpuNeeds {
        private_bytes: all.iter().map(|form| form.arena_bytes).fold(0, u64::max),
        private_bytes_per_item: all.iter().map(|form| form.arena_bytes_per_item).fold(0, u64::max),
        item_multiple: all.iter().map(|form| form.item_multiple).fold(1, u32::max),
        forms,
        free_tiling: tiling.is_free.then_some(first.block),
        is_sequential,
        ..CpuNeeds::default()
    };
    let entry =
        entry::write(item, &all.iter().map(|form| form.function).collect::<Vec<_>>(), compilation.processor.level);
    Groups { entry: entry.name(), needs, remarks: first.remarks }
}

fn options(compilation: &Compilation) -> Options {
    let &Compilation { ref item, ref tiling, target, tier, scalar_reason, sub_group_size, .. } = compilation;
    let version = item.unit.version;
    let is_short = |sizes: [u32; 3]| sizes.iter().product::<u32>() < target.lanes;
    let scalar_reason = scalar_reason.or_else(|| quick_scalar_reason(compilation));
    Options {
        target,
        tier,
        width: version.width,
        scalar_reason,
        sub_group_size,
        sizes: tiling.sizes,
        likely_sizes: tiling.likely_sizes,
        may_be_few: tiling.is_free && version.facts.local_size.is_some_and(is_short),
        small: item.small_pointers(),
        unaliased: compilation.unaliased.clone(),
        names: compilation.variables.as_ref().map(|variables| remarks::names(item, variables, &compilation.counters)),
        is_debuggable: compilation.is_debuggable(),
    }
}

/// A quick version serves few launches, all of them small. Vector code for these kernels would take longer to make
/// than it saves: they tend to walk rows of their own, and each access would become a gather.
fn quick_scalar_reason(compilation: &Compilation) -> Option<&'static str> {
    const LONG: u32 = 200;
    let (function, version) = (compilation.item.function, compilation.item.unit.version);
    if compilation.tier == Tier::Full || version.width.is_some() {
        return None;
    }
    if version.facts.local_size.or(compilation.item.unit.kernel.required_local_size) == Some([1; 3]) {
        return Some("a group has one work-item");
    }
    let is_long = compilation.instructions >= LONG && compilation.tiling.is_free;
    (is_long && has_loop(function)).then_some("a long kernel with loops is made quickly")
}

/// Blocks are still in the order of the source, so only a loop branches backwards.
fn has_loop(function: Value) -> bool {
    let mut seen = HashSet::new();
    function.blocks().into_iter().any(|block| {
        seen.insert(block);
        block.successors().iter().any(|next| seen.contains(next))
    })
}
