//! Splits a function at its barriers into *regions*, each a function that runs from one *stop* to the next.
//!
//! Region 0 starts at the entry, and region `n` after stop `n`. A region takes the parameters of the whole function,
//! the address of the group's own state, and the values in that state as they were when the region began.

mod extract;
pub mod state;
pub mod stops;

use ferrocl_llvm::{Block, Value};
use rustc_hash::FxHashMap;

use self::state::State;
use self::stops::{Kind, Stop};
use crate::analysis::shape::{self, Scope, Shapes};
use crate::analysis::{Body, fully_active};
use crate::arena::Arena;
use crate::gang::Gang;

pub struct Region {
    pub function: Value,
    /// What it follows, and the line of that.
    pub stop: Option<(Kind, u32)>,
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

/// `gang` tells the direction of the lanes.
pub fn split(function: Value, gang: Gang, arena: &mut Arena) -> Regions {
    if !stops::has_any(function) {
        let whole = Region { function, stop: None, successors: Vec::new(), inputs: Vec::new(), item_bytes: 0 };
        return Regions { all: vec![whole], state: State::default(), is_tracked: false };
    }
    let (body, stops) = stops::isolate(function);
    let (in_group, flow) = shape::analyse(&body.cfg, Scope::Group, &Shapes::default());
    let (in_gang, _) = shape::analyse(&body.cfg, Scope::Gang(Gang { columns: 1, rows: 1, ..gang }), &Shapes::default());
    let is_full = fully_active(&body.cfg, &flow);
    let yields = stops.iter().any(|stop| stop.kind == Kind::Yield);
    let is_tracked = yields || stops.iter().any(|stop| !is_full[body.cfg.index[&stop.block]]);
    let state = State::new(&body, &stops, (!yields).then_some(&in_group), is_tracked, arena);
    let numbers = (1..).zip(&stops).map(|(number, stop)| (stop.block, number)).collect();
    let whole = Whole { body: &body, stops: &stops, numbers, state: &state, arena, steps: &in_gang };
    let all = (0..=stops.len()).map(|number| extract::region(&whole, number)).collect();
    Regions { all, state, is_tracked }
}

/// The function that is being split.
struct Whole<'a> {
    body: &'a Body,
    stops: &'a [Stop],
    /// Of the region after each stop's block.
    numbers: FxHashMap<Block, usize>,
    state: &'a State,
    arena: &'a Arena,
    steps: &'a Shapes,
}
