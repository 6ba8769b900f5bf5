//! Makes a loop that may be waiting for another work-item of its group give way now and then.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{AtomicOp, Builder, Opcode, Value};
use rustc_hash::FxHashSet;

use crate::analysis::Body;
use crate::analysis::effect::{Effect, effect, inputs, pointer_of};
use crate::applied;
use crate::edit::{detach_head, variable, when};
use crate::primitive::{self, Primitive};

/// Short waits for other threads end sooner than this.
const ROUNDS_PER_TURN: i64 = 256;

/// The headers of the loops that may wait.
pub fn find(function: Value) -> Vec<Value> {
    if !function.instructions().into_iter().any(polls) {
        return Vec::new();
    }
    let body = Body::new(function, &[]);
    let waiting = (0..body.cfg.loops.len()).filter(|&cycle| may_wait(&body, cycle));
    waiting.filter_map(|cycle| Some(body.cfg.nodes[body.cfg.loops[cycle].header].block?.after_phis())).collect()
}

pub fn give_way(function: Value) {
    let starts = find(function);
    for &start in &starts {
        let builder = Builder::before(function.entry().terminator());
        let ty = builder.context().int(32);
        let rounds = variable(&builder, ty);
        builder.store(ty.zero(), rounds);
        builder.move_to_end(detach_head(start));
        let count =
            builder.and(builder.add(builder.load(ty, rounds), ty.constant(1)), ty.constant(ROUNDS_PER_TURN - 1));
        builder.store(count, rounds);
        when(&builder, builder.equal(count, ty.zero()), || primitive::give_way(&builder));
        builder.jump(start.block());
    }
    if !starts.is_empty() {
        applied::record(function.module(), Optimization::Yields);
        function.optimize("mem2reg");
    }
}

/// Whether an instruction can see what another work-item has just written, and can repeat without progress.
fn polls(at: Value) -> bool {
    match at.opcode() {
        Some(Opcode::LLVMLoad) => at.is_atomic() || (at.is_volatile() && pointer_of(at).ty().address_space() != 0),
        Some(Opcode::LLVMAtomicCmpXchg) => true,
        Some(Opcode::LLVMAtomicRMW) => {
            let counts = matches!(at.atomic_op(), AtomicOp::LLVMAtomicRMWBinOpAdd | AtomicOp::LLVMAtomicRMWBinOpSub);
            !(counts && at.operand(1).as_int().is_some_and(|step| step != 0))
        }
        _ => false,
    }
}

fn may_wait(body: &Body, cycle: usize) -> bool {
    let instructions: Vec<_> = body.instructions_of(cycle).collect();
    let mut changing = FxHashSet::default();
    for &at in &instructions {
        let is_steady = matches!(effect(at), Effect::Arithmetic | Effect::Load) && !polls(at);
        if !is_steady || inputs(at).any(|input| changing.contains(&input)) {
            changing.insert(at);
        }
    }
    // A compare-and-swap that expects what it last saw fails only when another has succeeded.
    let retries = |at: &Value| at.is(Opcode::LLVMAtomicCmpXchg) && changing.contains(&at.operand(1));
    let spins = |at: &Value| polls(*at) && !changing.contains(&pointer_of(*at));
    let is_retry_loop = instructions.iter().any(retries) && !instructions.iter().any(|at| at.is(Opcode::LLVMAtomicRMW));
    if is_retry_loop || instructions.iter().any(|&at| Primitive::of(at) == Some(Primitive::Barrier)) {
        return false;
    }
    let nodes = body.cfg.loops[cycle].header..body.cfg.loops[cycle].end;
    let mut pending: Vec<_> = nodes.filter_map(|node| body.cfg.condition(node)).collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if body.is_in(cycle, value) && seen.insert(value) {
            pending.extend(inputs(value));
        }
    }
    seen.iter().any(spins)
}
