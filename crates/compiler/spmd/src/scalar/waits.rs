//! Makes a loop that [may wait](crate::analysis::progress) for another work-item of its group yield every 256
//! iterations.
//!
//! One thread runs the whole group, so such a loop would otherwise spin for ever. Barrier fission ends a region at each
//! yield, and the other gangs get a turn. So sub-groups make progress independently.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Block, Builder, Opcode, Value};

use crate::analysis::Body;
use crate::analysis::progress::{is_poll, may_wait};
use crate::edit::{detach_head, when};
use crate::{applied, primitive};

/// Short waits for other threads end sooner than this.
const ITERATIONS_PER_YIELD: i64 = 256;

/// A loop in normal form.
pub struct WaitingLoop {
    header: Block,
    preheader: Block,
    latch: Block,
}

pub fn find(function: Value) -> Vec<WaitingLoop> {
    if !function.instructions().into_iter().any(|at| is_poll(at) || at.is(Opcode::LLVMFence)) {
        return Vec::new();
    }
    let body = Body::new(function, &[]);
    let describe = |loop_id: usize| {
        let header = body.cfg.nodes[body.cfg.loops[loop_id].header].block.expect("a header is a block");
        let predecessor = |is_inside: bool| {
            let found =
                header.predecessors().into_iter().find(|from| body.is_in(loop_id, from.terminator()) == is_inside);
            found.expect("a loop is entered and has a back edge")
        };
        WaitingLoop { header, preheader: predecessor(false), latch: predecessor(true) }
    };
    (0..body.cfg.loops.len()).filter(|&loop_id| may_wait(&body, loop_id)).map(describe).collect()
}

pub fn insert_yields(function: Value) {
    let loops = find(function);
    // Splitting a header changes the edges of other loops, so all the counters come first.
    let counts: Vec<_> = loops.iter().map(count_iterations).collect();
    for count in counts {
        applied::record(function.module(), Optimization::Yields);
        let rest = count.next().expect("a block ends in a terminator");
        let builder = Builder::before(rest);
        builder.move_to_end(detach_head(rest));
        when(&builder, builder.equal(count, count.ty().zero()), || primitive::call_yield(&builder));
        builder.jump(rest.block());
    }
}

/// The iterations since the loop was entered, modulo [`ITERATIONS_PER_YIELD`].
fn count_iterations(waiting: &WaitingLoop) -> Value {
    let builder = Builder::before(waiting.header.after_phis());
    let ty = builder.context().int(32);
    let before = builder.phi(ty, &[(ty.zero(), waiting.preheader)]);
    let count = builder.and(builder.add(before, ty.constant(1)), ty.constant(ITERATIONS_PER_YIELD - 1));
    before.add_incoming(count, waiting.latch);
    count
}
