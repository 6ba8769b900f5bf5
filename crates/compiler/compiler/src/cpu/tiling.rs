//! Decides whether a launch may cut its range into tiles of any shape, and what sizes the vectorizer should expect.
//!
//! A kernel that cannot tell which work-group an item is in runs as well in long rows, whatever its local size.

use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::program::ArgumentKind;
use ferrocl_spmd::applied;

use super::item::{Input, Item};
use crate::middle::primitives::{self, Reveals};
use crate::middle::{Unit, specialize};

/// What a group's sizes are taken to be when nothing is known.
const USUAL_GROUP: [u32; 3] = [32, 1, 1];
/// A tile's sides can be chosen to suit the gangs.
const USUAL_TILE: u32 = 64;

pub struct Tiling {
    /// Whether tiles need not be work-groups.
    pub is_free: bool,
    /// Those of a tile's sizes that are certain.
    pub sizes: [Option<u32>; 3],
    /// What the sizes probably are, or are multiples of.
    pub likely_sizes: [u32; 3],
}

impl Tiling {
    pub fn by_groups(unit: &Unit) -> Self {
        Self {
            is_free: false,
            sizes: specialize::local_size(unit).map_or(unknown_sizes(unit), |sizes| sizes.map(Some)),
            likely_sizes: enqueued_size(unit).unwrap_or(USUAL_GROUP),
        }
    }

    /// The item must still call its primitives.
    pub fn of(item: &Item) -> Self {
        let unit = &item.unit;
        if !ignores_groups(item) {
            return Self::by_groups(unit);
        }
        applied::record(unit.module, Optimization::FreeTiling);
        let facts = &unit.version.facts;
        // The local size says nothing of the range, least of all if the driver chose it.
        let ids = primitives::calls(unit.module, "global_id");
        let is_asked =
            |axis: u64| !facts.one_dimensional && ids.iter().any(|id| id.operand(0).as_unsigned() == Some(axis));
        let usual = [true, is_asked(1), is_asked(1) && is_asked(2)].map(|is_long| if is_long { USUAL_TILE } else { 1 });
        let likely_sizes = [0, 1, 2].map(|axis| facts.short_sides[axis].unwrap_or(u32::MAX).min(usual[axis]));
        Self { is_free: true, sizes: unknown_sizes(unit), likely_sizes }
    }
}

fn enqueued_size(unit: &Unit) -> Option<[u32; 3]> {
    unit.version.facts.local_size.or(unit.kernel.required_local_size)
}

fn unknown_sizes(unit: &Unit) -> [Option<u32>; 3] {
    let beyond_first = unit.version.facts.one_dimensional.then_some(1);
    [None, beyond_first, beyond_first]
}

fn ignores_groups(item: &Item) -> bool {
    let Unit { module, kernel, version, .. } = item.unit;
    let has_equal_groups = kernel.uniform_groups || version.facts.local_size.is_some();
    let harmless = if has_equal_groups { Reveals::OwnSize } else { Reveals::Layout };
    let is_local = |input: &&Input| match **input {
        Input::Argument(index) => kernel.arguments[index].kind == ArgumentKind::Local,
        other => matches!(other, Input::Local(_)),
    };
    // Children that wait for their parent's group need to know where it ends.
    !kernel.enqueues
        && !item.inputs.iter().filter(is_local).any(|&input| item.get(input).is_used())
        && primitives::most_revealed(module) <= harmless
        && !ferrocl_spmd::may_wait(item.function)
}
