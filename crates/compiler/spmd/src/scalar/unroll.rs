//! Unrolls the loops for which that pays only in vector code, so that LLVM would not think of it. Both kinds are for
//! the full tier.
//!
//! A loop over a small private array is unrolled fully during normalization, and the array becomes registers. A loop in
//! which each work-item walks a row is unrolled a few times before its region is planned, and the iterations' accesses
//! then form one [access group](crate::analysis::access).

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Machine, Opcode, Value};

use crate::analysis::effect::{Effect, effect, inputs, pointer_of};
use crate::analysis::{Body, Plan};
use crate::applied;
use crate::primitive::Primitive;

/// An array of more bytes would not stay in registers.
const LARGEST_ARRAY: u64 = 512;
/// In instructions, for one loop and for all.
const LARGEST_UNROLLED: u64 = 2500;
const MOST_GROWTH: u64 = 8000;

const UNROLL: &str = "loop-unroll<O1;no-partial;no-runtime;no-peeling;no-upperbound;no-profile-peeling>";
const TIDY: &str = "instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>";

/// Gives a loop a property that tells LLVM how to unroll it.
fn request(body: &Body, loop_id: usize, property: &[Value]) {
    let nodes = &body.cfg.nodes[..body.cfg.loops[loop_id].end];
    let latch = nodes.iter().filter(|node| node.successors.contains(&nodes.len())).find_map(|node| node.block);
    let context = body.function.context();
    if let Some(latch) = latch {
        latch.terminator().set_metadata("llvm.loop", Some(context.loop_properties(property)));
    }
}

/// Unrolls the loops that index small private arrays, which then become values.
pub fn for_arrays(function: Value, machine: &Machine) {
    let mut budget = MOST_GROWTH;
    // An inner loop may get its bounds only when the outer one has been unrolled.
    for _ in 0..4 {
        if !function.instructions().iter().any(|at| at.is(Opcode::LLVMAlloca)) {
            return;
        }
        let (body, before) = (Body::new(function, &[]), budget);
        let mut chosen: Vec<usize> = Vec::new();
        for loop_id in (0..body.cfg.loops.len()).rev() {
            let Some(trip_count) = body.trip_count(loop_id) else { continue };
            let size = trip_count.saturating_mul(body.instructions_of(loop_id).count() as u64);
            let holds_chosen = chosen.iter().any(|&inner| body.cfg.loops[inner].header < body.cfg.loops[loop_id].end);
            let is_allowed = size <= LARGEST_UNROLLED.min(budget)
                && inner_growth(&body, loop_id, trip_count) <= budget / 2
                && !holds_chosen
                && !body.instructions_of(loop_id).any(is_barrier);
            if is_allowed && body.instructions_of(loop_id).any(|at| indexes_array(&body, loop_id, at)) {
                request(&body, loop_id, &[function.context().metadata_string("llvm.loop.unroll.full")]);
                chosen.push(loop_id);
                budget -= size;
            }
        }
        if budget == before {
            return;
        }
        applied::record(function.module(), Optimization::UnrolledArrayLoops);
        machine.optimize_function(function, &format!("{UNROLL},instsimplify,simplifycfg,sroa,{TIDY},sroa"));
    }
}

/// About what the inner loops over arrays will take, once the outer one has been unrolled and they have their bounds.
/// Unless they can follow, the arrays stay in memory and nothing is gained.
fn inner_growth(body: &Body, loop_id: usize, trip_count: u64) -> u64 {
    let end = body.cfg.loops[loop_id].end;
    let inner = (loop_id + 1..body.cfg.loops.len()).take_while(|&inner| body.cfg.loops[inner].header < end);
    let over_arrays = inner.filter(|&inner| body.instructions_of(inner).any(|at| indexes_array(body, inner, at)));
    over_arrays.map(|inner| body.instructions_of(inner).count() as u64 * trip_count * trip_count / 2).sum()
}

fn is_barrier(at: Value) -> bool {
    Primitive::of(at) == Some(Primitive::Barrier)
}

/// Whether an access goes to a small array, at a place that follows from counters alone, and from the loop's own.
fn indexes_array(body: &Body, loop_id: usize, access: Value) -> bool {
    if !matches!(effect(access), Effect::Load | Effect::Store) {
        return false;
    }
    let (mut pending, mut seen) = (vec![pointer_of(access)], Vec::new());
    let (mut has_array, mut counts) = (false, false);
    while let Some(value) = pending.pop() {
        if seen.contains(&value) {
            continue;
        }
        seen.push(value);
        match value.opcode() {
            _ if seen.len() > 32 => return false,
            Some(Opcode::LLVMAlloca) => {
                has_array = body.function.module().size_of(value.allocated_type()) <= LARGEST_ARRAY
            }
            Some(Opcode::LLVMPHI) => {
                counts |= body.cfg.index[&value.block()] == body.cfg.loops[loop_id].header;
                pending.extend(inputs(value));
            }
            Some(_) if effect(value) == Effect::Arithmetic && Primitive::of(value).is_none() => {
                pending.extend(inputs(value))
            }
            _ => return false,
        }
    }
    has_array && counts
}

/// Unrolls the loops in which each work-item walks along a row of its own, so that it can move several elements at
/// once. Tells whether there were any.
pub fn for_walks(body: &Body, plan: &Plan, machine: &Machine) -> bool {
    let context = body.function.context();
    let mut has_any = false;
    for loop_id in 0..body.cfg.loops.len() {
        let access_groups = body.instructions_of(loop_id).filter_map(|at| plan.accesses.groups.get(&at));
        if let Some(copies) =
            access_groups.filter_map(|access_group| body.iterations_per_chunk(loop_id, access_group)).max()
        {
            request(body, loop_id, &[context.metadata_string("llvm.loop.unroll.count"), context.i32(copies)]);
            has_any = true;
        }
    }
    if has_any {
        applied::record(body.function.module(), Optimization::UnrolledRowLoops);
        machine.optimize_function(
            body.function,
            &format!("{},instsimplify,simplifycfg,adce", UNROLL.replace("no-runtime", "runtime")),
        );
    }
    has_any
}
