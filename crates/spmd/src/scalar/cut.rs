//! Cuts a long function into pieces with barriers, since LLVM's time grows with the square of a function's length.

use ferrocl_llvm::{Builder, Opcode, Value};

use crate::analysis::Body;
use crate::primitive::{self, Primitive};

/// In instructions.
pub const LONG: usize = 8000;
const PIECE: usize = 1500;

/// Tells whether it has cut. No work-item may wait for another, except at a barrier.
pub fn into_pieces(function: Value) -> bool {
    if function.instructions().len() <= LONG {
        return false;
    }
    let cfg = Body::new(function, &[]).cfg;
    let only_returns = |node: usize| cfg.nodes[node].block.is_some_and(|block| block.after_phis().is(Opcode::LLVMRet));
    let (mut furthest, mut length, mut has_cut) = (0, 0, false);
    for (number, block) in cfg.blocks() {
        // All work-items that have not returned come here, and only once.
        let is_on_every_path = furthest <= number && cfg.nodes[number].cycle.is_none();
        for at in block.instructions() {
            length = if Primitive::of(at) == Some(Primitive::Barrier) { 0 } else { length + 1 };
            if length > PIECE && is_on_every_path && !at.is(Opcode::LLVMPHI) {
                primitive::barrier(&Builder::before(at));
                (length, has_cut) = (0, true);
            }
        }
        let ahead = cfg.nodes[number].successors.iter().filter(|&&next| !only_returns(next));
        furthest = ahead.copied().fold(furthest, usize::max);
    }
    has_cut
}
