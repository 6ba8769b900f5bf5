//! Optimization remarks: what the plans decided, by source line, for `ferrocl explain`.

use std::collections::BTreeSet;

use ferrocl_abi::code::{Remark, RemarkKind};
use ferrocl_llvm::{Opcode, Value};

use crate::analysis::Plan;
use crate::analysis::access::{AccessGroup, Pattern};
use crate::analysis::address::object_of;
use crate::analysis::effect::{Effect, effect, pointer_of};
use crate::group::gang_loop::GangLoop;
use crate::primitive::Primitive;
use crate::regions::Region;
use crate::regions::stops::Kind;

pub fn collect(regions: &[Region], gang_loops: &[GangLoop], reason: &str) -> Vec<Remark> {
    let mut remarks = BTreeSet::new();
    let mut add = |line, kind, text: String| {
        remarks.insert(Remark { line, kind, text });
    };
    for (region, gang_loop) in regions.iter().zip(gang_loops) {
        let (plan, cfg) = (gang_loop.usual(), &gang_loop.body.cfg);
        match region.stop {
            None => add(0, RemarkKind::Gang, format!("{}: {reason}", plan.gang)),
            Some((Kind::Barrier, 0)) => add(0, RemarkKind::Gang, format!("after a barrier, {}", plan.gang)),
            Some((Kind::Barrier, line)) => {
                add(line, RemarkKind::Gang, format!("from here on, {}", plan.gang));
                let (own, shared) = (region.item_bytes, region.inputs.len());
                add(
                    line,
                    RemarkKind::BarrierState,
                    format!("keeps {own} bytes for each work-item; values kept once for the group: {shared}"),
                );
            }
            Some(_) => {}
        }
        for (number, block) in cfg.blocks() {
            if let Some(condition) = cfg.condition(number).filter(|&condition| !plan.shapes.is_uniform(condition)) {
                let node = &cfg.nodes[number];
                let is_outside = |&next: &usize| node.loop_id.is_some_and(|loop_id| next > cfg.loops[loop_id].end);
                let line = Some(block.terminator().line()).filter(|&line| line != 0 || !condition.is_instruction());
                match line.unwrap_or_else(|| condition.line()) {
                    0 => {}
                    line if node.successors.iter().any(is_outside) => {
                        add(
                            line,
                            RemarkKind::DivergentLoop,
                            "work-items leave this loop at different times, and all wait for the last".into(),
                        );
                    }
                    line => add(
                        line,
                        RemarkKind::DivergentBranch,
                        "work-items disagree, so both sides run under masks".into(),
                    ),
                }
            }
            for at in block.instructions().into_iter().filter(|at| at.line() != 0) {
                let by_rows = gang_loop.tile.filter(|_| plan.accesses.leaders.contains_key(&at));
                let by_rows =
                    by_rows.map(|_| (RemarkKind::Contiguous, "a tile moves by rows, away from the borders".into()));
                if let Some((kind, text)) = by_rows.or_else(|| describe(at, plan, gang_loop.body.function)) {
                    add(at.line(), kind, text);
                }
            }
        }
    }
    remarks.into_iter().collect()
}

fn describe(at: Value, plan: &Plan, function: Value) -> Option<(RemarkKind, String)> {
    if let Some(leader) = plan.accesses.leaders.get(&at) {
        let access_group = &plan.accesses.groups[leader];
        let is_own = object_of(pointer_of(at)) == Some(function.parameter(crate::ARENA));
        return (!is_own || access_group.pattern == Pattern::Scattered).then(|| describe_access_group(access_group));
    }
    let is_combined = at.is(Opcode::LLVMAtomicRMW) && at.ty().is_int() && plan.shapes.is_uniform(at.operand(0));
    let is_serial = effect(at) == Effect::Other && Primitive::of(at).is_none() && !at.is(Opcode::LLVMFence);
    let what = if at.is_atomic() { "atomic operation" } else { "call" };
    (is_serial && !is_combined && !plan.shapes.is_uniform(at))
        .then(|| (RemarkKind::Serialized, format!("this {what} runs lane by lane")))
}

fn describe_access_group(access_group: &AccessGroup) -> (RemarkKind, String) {
    let what = if access_group.is_store() { "store" } else { "load" };
    match access_group.pattern {
        Pattern::Scattered if access_group.is_store() => {
            (RemarkKind::Scatter, "each lane stores to a place of its own".into())
        }
        Pattern::Scattered => (RemarkKind::Gather, "each lane loads from a place of its own".into()),
        _ if access_group.needs_test() => {
            (RemarkKind::TestedAtRunTime, format!("a vector {what} where a test finds the lanes in order"))
        }
        Pattern::Uniform => (RemarkKind::Contiguous, format!("one {what} for all lanes")),
        Pattern::Strided(1) => (RemarkKind::Contiguous, format!("a vector {what}")),
        Pattern::Strided(stride) => {
            (RemarkKind::Shuffled, format!("vector {what}s and shuffles, for a stride of {stride} elements"))
        }
    }
}
