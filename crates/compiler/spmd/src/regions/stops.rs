//! The first step of barrier fission: finds the places at which a work-item lets others run, and gives each a block of
//! its own. If the kernel yields, each sub-group operation becomes such a place too, since it must wait for its lanes.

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

pub fn isolate(function: Value) -> (Body, Vec<Stop>) {
    let instructions = function.instructions();
    let yields = instructions.iter().any(|&at| Primitive::of(at) == Some(Primitive::Yield));
    let mut calls = Vec::new();
    for at in instructions {
        match Primitive::of(at) {
            Some(Primitive::Barrier) => calls.push((at, Kind::Barrier)),
            Some(Primitive::Yield) => calls.push((at, Kind::Yield)),
            Some(other) if yields && !other.is_pure() => {
                primitive::call_yield(&Builder::before(at));
                calls.extend(at.previous().map(|call| (call, Kind::Join)));
            }
            _ => {}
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
