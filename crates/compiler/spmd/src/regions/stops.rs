//! The first step of barrier fission: finds the places at which a work-item lets others run, and gives each a block of
//! its own. If the kernel yields, each sub-group operation needs such a place too, since it must wait for its lanes.

use ferrocl_llvm::{Block, Builder, Value};

use crate::analysis::Body;
use crate::edit::split_before;
use crate::primitive::{self, Primitive};

/// In the order in which their regions are run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Yield,
    /// Waits for the work-items of the sub-group that have yielded.
    Join,
    Barrier,
}

pub struct Stop {
    /// Holds a call and a jump to a block that has no other predecessor.
    pub block: Block,
    pub kind: Kind,
    pub line: u32,
}

fn is_stop(at: Value) -> bool {
    matches!(Primitive::of(at), Some(Primitive::Barrier | Primitive::Yield))
}

pub fn has_any(function: Value) -> bool {
    function.instructions().into_iter().any(is_stop)
}

/// The instructions ahead of which the lanes of a sub-group must meet, in a kernel that yields.
///
/// A join cannot tell iterations apart, so lanes must not get ahead of each other in a loop around an operation. If the
/// loop has no stop, they meet once before it and then run in step. Otherwise they also meet at the end of each iteration.
fn meeting_places(function: Value) -> Vec<Value> {
    let body = Body::new(function, &[]);
    let cfg = &body.cfg;
    let has_stop: Vec<_> = (0..cfg.loops.len()).map(|loop_id| body.instructions_of(loop_id).any(is_stop)).collect();
    let edge_to_header = |loop_id: usize, is_back_edge: bool| {
        let header = cfg.nodes[cfg.loops[loop_id].header].block.expect("a header is a block");
        let mut branches = header.predecessors().into_iter().map(Block::terminator);
        branches.find(|&branch| body.is_in(loop_id, branch) == is_back_edge).expect("a loop has both")
    };
    let is_operation = |&at: &Value| !is_stop(at) && Primitive::of(at).is_some_and(|primitive| !primitive.is_pure());
    let mut places = Vec::new();
    for operation in cfg.instructions().filter(is_operation) {
        let mut place = operation;
        for loop_id in std::iter::successors(cfg.loop_of(operation), |&inner| cfg.loops[inner].parent) {
            if has_stop[loop_id] {
                places.push(edge_to_header(loop_id, true));
            } else {
                place = edge_to_header(loop_id, false);
            }
        }
        places.push(place);
    }
    places.sort_by_key(|&place| body.position(place));
    places.dedup();
    places
}

pub fn isolate(function: Value) -> (Body, Vec<Stop>) {
    let mut calls = Vec::new();
    for at in function.instructions() {
        match Primitive::of(at) {
            Some(Primitive::Barrier) => calls.push((at, Kind::Barrier)),
            Some(Primitive::Yield) => calls.push((at, Kind::Yield)),
            _ => {}
        }
    }
    if calls.iter().any(|&(_, kind)| kind == Kind::Yield) {
        for place in meeting_places(function) {
            primitive::call_yield(&Builder::before(place));
            calls.extend(place.previous().map(|call| (call, Kind::Join)));
        }
    }
    for &(call, _) in &calls {
        split_before(call);
        if let Some(next) = call.next() {
            split_before(next);
        }
    }
    let body = Body::new(function, &[]);
    calls.retain(|(call, _)| body.cfg.index.contains_key(&call.block()));
    calls.sort_by_key(|&(call, kind)| (kind, body.position(call)));
    let stops = calls.into_iter().map(|(call, kind)| Stop { block: call.block(), kind, line: call.line() }).collect();
    (body, stops)
}
