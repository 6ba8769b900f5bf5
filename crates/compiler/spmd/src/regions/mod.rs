//! Barrier fission: splits a function into *regions*, each a function that runs from one *stop* to the next.
//!
//! A stop is a barrier or a yield. One thread cannot hold all work-items at a barrier, but it can run each region for
//! all of them before the next. These are PoCL's parallel regions.
//!
//! ```text
//! before                      after
//! x = in[id];                 region 0, for each gang:  x = in[id]; tile[id] = x; saved[id] = x;
//! tile[id] = x;               region 1, for each gang:  x = saved[id]; out[id] = x + tile[id ^ 1];
//! barrier();
//! out[id] = x + tile[id ^ 1];
//! ```
//!
//! A value that is live across a stop is [rematerialized or saved](state): here `id` is computed again, and `x` is
//! saved for each work-item. A region holds a copy of all that can follow its stop, so a loop with a barrier is a
//! region that names itself as the next.
//!
//! Region 0 starts at the entry, and each other one after a stop. All yields share a region, since each would otherwise
//! have a copy of all the code that can follow it. A region takes the parameters of the whole function, the address of
//! the group's own state, and the values in that state as they were when the region began.

mod extract;
pub mod schedule;
pub mod state;
pub mod stops;

use ferrocl_llvm::{Block, Value};
use rustc_hash::FxHashMap;

pub use self::extract::RESTORED;
use self::state::State;
use self::stops::{Kind, Stop};
use crate::analysis::shape::{self, Scope, Shapes};
use crate::analysis::{Body, fully_active};
use crate::arena::Arena;
use crate::gang::Gang;

/// A region with more entries than this is written to be quick to compile. Work-items seldom reach it.
pub const FEW_YIELDS: usize = 4;

pub struct Region {
    pub function: Value,
    /// What it follows, and the line of that.
    pub stop: Option<(Kind, u32)>,
    /// The stops that it starts from: several only if they are yields.
    pub entries: usize,
    /// The regions that may come next.
    pub successors: Vec<usize>,
    /// The fields of the group's state that it takes.
    pub inputs: Vec<usize>,
    /// The bytes that it takes from each work-item's state.
    pub item_bytes: u64,
}

pub struct Regions {
    pub all: Vec<Region>,
    pub state: State,
    /// Whether work-items may be at different stops, or have returned, so that each must remember where it is.
    pub is_tracked: bool,
}

impl Regions {
    /// A function without stops is its own only region.
    pub fn single(function: Value) -> Self {
        let whole =
            Region { function, stop: None, entries: 1, successors: Vec::new(), inputs: Vec::new(), item_bytes: 0 };
        Self { all: vec![whole], state: State::default(), is_tracked: false }
    }
}

/// `gang` tells the direction of the lanes.
pub fn split(function: Value, gang: Gang, arena: &mut Arena) -> Regions {
    if !stops::has_any(function) {
        return Regions::single(function);
    }
    let (body, stops) = stops::isolate(function);
    let (in_group, flow) = shape::analyse(&body.cfg, Scope::Group, &Shapes::default());
    let (in_gang, _) =
        shape::analyse(&body.cfg, Scope::Gang(Gang { interleave_count: 1, rows: 1, ..gang }), &Shapes::default());
    let is_full = fully_active(&body.cfg, &flow);
    let yields = stops.iter().filter(|stop| stop.kind == Kind::Yield).count();
    let is_tracked = yields > 0 || stops.iter().any(|stop| !is_full[body.cfg.index[&stop.block]]);
    let state = State::new(&body, &stops, (yields == 0).then_some(&in_group), is_tracked, arena);
    let numbers = (1..).zip(&stops).map(|(number, stop)| (stop.block, number)).collect();
    let whole = Whole { body: &body, stops: &stops, yields, numbers, state: &state, arena, in_gang: &in_gang };
    let all = (0..=whole.region_after(stops.len())).map(|number| extract::region(&whole, number)).collect();
    Regions { all, state, is_tracked }
}

/// The function that is being split.
struct Whole<'a> {
    body: &'a Body,
    /// They are numbered from one, and the yields come first.
    stops: &'a [Stop],
    yields: usize,
    /// The number of the stop in each block that holds one.
    numbers: FxHashMap<Block, usize>,
    state: &'a State,
    arena: &'a Arena,
    /// The shapes in a gang of one vector, whose strides the restored values are likely to keep.
    in_gang: &'a Shapes,
}

impl Whole<'_> {
    fn region_after(&self, stop: usize) -> usize {
        if stop <= self.yields { stop.min(1) } else { stop - self.yields.saturating_sub(1) }
    }
}
