//! Optimization remarks: what the plans decided, by source position, for `ferrocl explain`.

mod accesses;
mod names;

use std::collections::BTreeSet;

use ferrocl_abi::code::{Remark, RemarkKind};
use ferrocl_llvm::{Block, Opcode, Position, Value};

pub use self::names::{Name, Names, Object};
use crate::analysis::effect::{Effect, effect, is_local};
use crate::analysis::stride::is_about_position;
use crate::analysis::{Body, Plan};
use crate::edit::is_division;
use crate::group::gang_loop::GangLoop;
use crate::primitive::Primitive;
use crate::regions::Region;
use crate::regions::stops::Kind;

/// One region under the plan that most of its gangs follow.
struct Subject<'a> {
    body: &'a Body,
    plan: &'a Plan,
    names: &'a Names,
}

pub fn collect(regions: &[Region], gang_loops: &[GangLoop], names: &Names, reason: &str) -> Vec<Remark> {
    let mut remarks = BTreeSet::from_iter(names.large_arrays());
    for (region, gang_loop) in regions.iter().zip(gang_loops) {
        let subject = Subject { body: &gang_loop.body, plan: gang_loop.usual(), names };
        remarks.extend(describe_start(region, subject.plan, reason));
        for (number, block) in gang_loop.body.cfg.blocks() {
            remarks.extend(subject.describe_branch(number, block));
            for at in block.instructions().into_iter().filter(|at| at.line() != 0) {
                let remark = match subject.plan.accesses.leaders.get(&at) {
                    Some(_) if gang_loop.tile.is_some() => Some(subject.describe_tile(at)),
                    Some(leader) => subject.describe_access(at, &subject.plan.accesses.groups[leader]),
                    None => subject.describe_operation(at),
                };
                remarks.extend(remark.map(|remark| placed(remark, at.position())));
            }
        }
    }
    remarks.into_iter().collect()
}

pub fn placed(remark: Remark, Position { line, column }: Position) -> Remark {
    Remark { line, column, ..remark }
}

fn describe_start(region: &Region, plan: &Plan, reason: &str) -> Vec<Remark> {
    match region.stop {
        None => vec![Remark::new(RemarkKind::Gang, format!("{}: {reason}", plan.gang))],
        Some((Kind::Barrier, 0)) => vec![Remark::new(RemarkKind::Gang, format!("after a barrier, {}", plan.gang))],
        Some((Kind::Barrier, line)) => {
            let (own, shared) = (region.item_bytes, region.inputs.len());
            let state = format!("keeps {own} bytes for each work-item; values kept once for the group: {shared}");
            let gang = format!("from here on, {}", plan.gang);
            let both = [Remark::new(RemarkKind::Gang, gang), Remark::new(RemarkKind::BarrierState, state)];
            both.map(|remark| Remark { line, ..remark }).into()
        }
        Some(_) => Vec::new(),
    }
}

impl Subject<'_> {
    fn describe_branch(&self, number: usize, block: Block) -> Option<Remark> {
        let (cfg, shapes) = (&self.body.cfg, &self.plan.shapes);
        let condition = cfg.condition(number).filter(|&condition| !shapes.is_uniform(condition))?;
        let position = [block.terminator(), condition].into_iter().filter(|at| at.is_instruction());
        let position = position.map(Value::position).find(|position| position.line != 0)?;
        let node = &cfg.nodes[number];
        let is_outside = |&next: &usize| node.loop_id.is_some_and(|loop_id| next > cfg.loops[loop_id].end);
        let remark = if !node.successors.iter().any(is_outside) {
            Remark::new(RemarkKind::DivergentBranch, "work-items disagree, so both sides run under masks")
        } else if is_about_position(condition, &|value| shapes.stride(value)) {
            Remark::new(RemarkKind::DivergentLoop, "work-items leave this loop by their ids, so neighbours wait little")
        } else {
            let text = "work-items leave this loop at different times, and all wait for the last";
            Remark::new(RemarkKind::DivergentLoop, text)
                .with_hint("a gang loops until its last work-item is done, so give neighbours similar trip counts")
        };
        Some(placed(remark, position))
    }

    fn describe_operation(&self, at: Value) -> Option<Remark> {
        let shapes = &self.plan.shapes;
        if shapes.is_uniform(at) {
            return None;
        }
        if at.opcode().is_some_and(is_division) && at.ty().scalar().bits() == 64 && !at.operand(1).is_constant() {
            let what = if at.is(Opcode::LLVMSDiv) || at.is(Opcode::LLVMUDiv) { "division" } else { "remainder" };
            let text = format!("this {what} has 64-bit operands, so it runs lane by lane");
            let hint =
                "if both operands fit 32 bits, make them `int` or `uint`. `size_t`, as from `get_global_id`, has 64";
            return Some(Remark::new(RemarkKind::WideDivision, text).with_hint(hint));
        }
        let is_combined = at.is(Opcode::LLVMAtomicRMW) && at.ty().is_int() && shapes.is_uniform(at.operand(0));
        if effect(at) != Effect::Other || Primitive::of(at).is_some() || at.is(Opcode::LLVMFence) || is_combined {
            return None;
        }
        Some(if at.is_atomic() { self.describe_atomic(at) } else { describe_call(at) })
    }

    fn describe_atomic(&self, at: Value) -> Remark {
        let name = self.name_of(at);
        let text = format!("this atomic operation{} runs lane by lane", names::phrase("on", name));
        let remark = |text: String| Remark::new(RemarkKind::Serialized, text).about(name.map(|name| &*name.text));
        if is_local(at) {
            remark(text + ", as plain loads and stores")
        } else if name.is_some_and(|name| name.is_privatized) {
            remark(text + ". If the buffer is small, each thread of a long launch counts in a copy of its own")
        } else if at.is(Opcode::LLVMAtomicCmpXchg) {
            remark(text).with_hint("combine a group's values in local memory, and let one work-item swap the result in")
        } else if at.is(Opcode::LLVMAtomicRMW) {
            remark(text).with_hint("combine values in private or local memory first, so that fewer updates remain")
        } else {
            remark(text)
        }
    }
}

/// Only the driver is called through a pointer.
fn describe_call(at: Value) -> Remark {
    if at.callee().is_some() {
        Remark::new(RemarkKind::Serialized, "this call runs lane by lane")
    } else {
        Remark::new(RemarkKind::Serialized, "each work-item calls the driver here, one after another")
            .with_hint("keep `printf` and other calls of the driver out of code that runs often")
    }
}
