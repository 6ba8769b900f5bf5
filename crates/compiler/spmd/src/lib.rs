//! The work-group vectorizer: the code of one work-item in, vector code for a whole work-group out.
//!
//! The CPU back end calls [`vectorize`] once for each version of a kernel, after inlining and scalar optimization. One
//! thread runs a whole group, as a loop over *gangs*. A gang is the work-items that execute together: the lanes of a
//! vector, unrolled and jammed a few times.
//!
//! | Phase | Modules | What happens |
//! | --- | --- | --- |
//! | Normalize | `scalar` | The kernel's own vectors become scalars, and private arrays move to the `arena` |
//! | Choose lanes | `choice`, `analysis::cost` | A cost model picks the lanes and their dimension, or the scalar form |
//! | Split | `regions` | Barrier fission: the code between barriers becomes *regions* |
//! | Plan | `analysis`, `choice`, `tile` | Each region gets its uniformity analysis, unroll factors and versions |
//! | Widen | `widen`, `group` | Each region becomes vector code in a loop over gangs |
//!
//! # Input
//!
//! The *item function* is flat and returns nothing. Its parameters are the same for the whole group, and start with
//! the group's three sizes as 32-bit integers, the address of the arena, and the work-items of the whole launch as a
//! 64-bit integer. It finds its position, and meets other work-items, through [`primitive`]s. The *group function*
//! takes the same parameters. All that is known of the processor is in a [`CpuTarget`].
//!
//! # Looking inside
//!
//! Each pass and each optional optimization has a name in [`ferrocl_llvm::pipeline`], by which it can be dumped or
//! skipped, and a file test in the compiler's `filetests/vectorizer`. The dumps `shapes` and `plan` show what the
//! analyses found. `ferrocl explain` shows the decisions by source line.

mod analysis;
pub mod applied;
mod arena;
mod choice;
pub mod debugging;
mod edit;
mod gang;
mod group;
mod phases;
pub mod primitive;
mod regions;
pub mod remarks;
mod scalar;
pub mod target;
mod tile;
mod widen;

use ferrocl_abi::code::{Forms, Remark, Tier};
use ferrocl_llvm::{Machine, Value};

pub use self::analysis::address::{gep_terms, object_of};
pub use self::analysis::alignment::Placement;
pub use self::analysis::cfg::{Cfg, has_cycle, put_in_normal_form, reachable};
pub use self::analysis::effect::{base_name, intrinsic_name};
pub use self::analysis::progress::is_poll;
pub use self::analysis::provenance::{self, Reach};
pub use self::arena::stack_bytes;
pub use self::edit::{
    by_components, copy_with, detach_head, either, expected, is_division, is_harmless_divisor, repeat, split_before,
    when,
};
use self::phases::Vectorizer;
use self::remarks::Names;
use self::target::CpuTarget;
use self::widen::Library;

/// The parameter that points to private memory, aligned to 128 bytes.
pub const ARENA: u32 = 3;
/// The parameter that counts the work-items of the whole launch.
const LAUNCH_ITEMS: u32 = 4;
/// The most work-items in a group or a tile.
pub const MOST_ITEMS: u32 = 1 << 20;
/// The address space of memory that only the group's own thread sees.
const LOCAL_SPACE: u32 = 3;
const GLOBAL_SPACE: u32 = 1;

#[derive(Clone)]
pub struct Options {
    pub target: CpuTarget,
    /// The optimization level. The quick tier skips the cost model, unrolling and versioning.
    pub tier: Tier,
    /// Forces the work-items of a gang.
    pub width: Option<u32>,
    /// Asks for the scalar form, which runs one work-item at a time, and gives the reason for the remarks. The item
    /// function may then call others, which use no primitive.
    pub scalar_reason: Option<&'static str>,
    pub sub_group_size: u32,
    /// Those of the group's sizes that are certain.
    pub sizes: [Option<u32>; 3],
    /// What the sizes probably are, or are multiples of.
    pub likely_sizes: [u32; 3],
    /// Whether a launch may have too few work-items to fill the lanes.
    pub may_be_few: bool,
    /// The parameters that point into objects of less than [`NARROW_LIMIT`](ferrocl_abi::code::NARROW_LIMIT) bytes.
    pub small: Vec<u32>,
    /// The parameters whose memory the group reaches through nothing else, and no other group writes meanwhile.
    pub unaliased: Vec<u32>,
    /// For the remarks. None if the program has no line tables.
    pub names: Option<Names>,
    /// Leaves the code as it is written, and adds the calls of [`debugging`]. It goes with a reason for the scalar form.
    pub is_debuggable: bool,
}

impl Options {
    fn is_full_tier(&self) -> bool {
        self.tier == Tier::Full
    }
}

pub struct Vectorized {
    /// The group function.
    pub function: Value,
    /// The arena needs `arena_bytes + arena_bytes_per_item × items`, where `items` is the size of the group rounded up
    /// to a multiple of `item_multiple`.
    pub arena_bytes: u64,
    pub arena_bytes_per_item: u64,
    pub item_multiple: u32,
    /// The sides of a block of gangs that had best run together, where groups do not matter.
    pub block: [u32; 3],
    /// The forms that the kernel should have. If that is both, `function` is the vector form, and the caller makes
    /// the other from a copy of the item function. With [`Forms::Scalar`], LLVM's own vectorizers have work to do.
    pub forms: Forms,
    pub remarks: Vec<Remark>,
}

/// Makes the group function for an item function.
///
/// `item` is rewritten on the way, and must not be used afterwards. It stays in the module, as do the functions of the
/// regions, for the caller's next pass to delete as dead code.
pub fn vectorize(item: Value, machine: &Machine, options: Options) -> Vectorized {
    let mut vectorizer = Vectorizer::new(item, machine, options);
    let settled = vectorizer.normalize();
    let choice = settled.unwrap_or_else(|| vectorizer.choose_lanes());
    let split = vectorizer.split_regions(choice.gang);
    let gang_loops = vectorizer.plan_regions(&split, choice.gang);
    let function = vectorizer.widen(&split, &gang_loops);
    vectorizer.summarize(function, &choice, &split, &gang_loops)
}

/// Whether a work-item may wait for another of its group, other than at a barrier.
pub fn may_wait(item: Value) -> bool {
    !scalar::waits::find(item).is_empty()
}

/// A function that takes a vector for each parameter of `scalar` and then a mask, and gives a struct of one vector.
/// There is none unless `scalar` only computes.
pub fn vector_form(scalar: Value, lanes: u32, target: &CpuTarget) -> Option<Value> {
    Library::new(*target, false).vector_form(scalar, lanes)
}
