//! Partial evaluation: runs a region for each work-item at compile time, and writes what is left to do as one block.
//!
//! Where a clamp or a bounds test depends on the group's place, it speculates that the index is in range, and records
//! that as a *guard*. It gives up on anything else that the positions do not decide.

use ferrocl_llvm::{Block, Builder, IntPredicate, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Body;
use crate::analysis::effect::{Effect, effect, inputs, intrinsic_name, may_trap};
use crate::analysis::shape::{self, Scope, Shapes};
use crate::arena::Slots;
use crate::edit::copy_with;
use crate::primitive::Primitive;

/// The instructions that all work-items together may run.
const MOST_STEPS: usize = 50_000;
/// A call of this function holds a guard while the trace is optimized.
const GUARD: &str = "ferrocl.guard";

struct Tracer<'a> {
    body: &'a Body,
    in_group: Shapes,
    builder: Builder,
    values: FxHashMap<Value, Value>,
    /// The values of the trace that depend on a load.
    loaded: FxHashSet<Value>,
    guards: FxHashSet<(Value, bool)>,
    position: [Value; 3],
    slot: Value,
    pitch: Value,
    steps: usize,
}

/// Fills an empty function that has the region's parameters and is to return true. Slots are numbered in the order of
/// `dimensions`.
pub fn run(function: Value, body: &Body, sizes: [u32; 3], dimensions: [usize; 3], slots: Slots) -> Option<()> {
    let context = function.context();
    let (builder, constant) = (context.builder(), |number: u32| context.i32(number.into()));
    builder.move_to_end(context.append_block(function, ""));
    builder.move_before(builder.ret(Some(context.bool(true))));
    let mut tracer = Tracer {
        body,
        in_group: shape::analyse(&body.cfg, Scope::Group, &Shapes::default()).0,
        values: body.function.parameters().into_iter().zip(function.parameters()).collect(),
        loaded: FxHashSet::default(),
        guards: FxHashSet::default(),
        position: [constant(0); 3],
        slot: constant(0),
        pitch: slots.pitch(&builder, sizes.map(constant)),
        steps: 0,
        builder,
    };
    for slot in 0..sizes.into_iter().product() {
        let mut rest = slot;
        for dimension in dimensions {
            tracer.position[dimension] = constant(rest % sizes[dimension]);
            rest /= sizes[dimension];
        }
        tracer.slot = constant(slot);
        tracer.run_item()?;
    }
    Some(())
}

/// Removes the guards from a trace, and gives their conditions.
pub fn take_guards(function: Value) -> Vec<Value> {
    let is_guard = |at: &Value| at.callee().is_some_and(|callee| callee.name() == GUARD);
    let take = |call: Value| {
        let condition = call.operand(0);
        call.erase();
        condition
    };
    function.instructions().into_iter().filter(is_guard).map(take).collect()
}

/// Whether a pointer lies a constant distance from a parameter.
fn is_fixed(pointer: Value) -> bool {
    let is_step = matches!(pointer.opcode(), Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast));
    pointer.is_argument()
        || (is_step && pointer.operands().skip(1).all(Value::is_constant) && is_fixed(pointer.operand(0)))
}

/// For a minimum or maximum, the comparison by which its first operand wins.
fn winning_test(at: Value) -> Option<IntPredicate> {
    Some(match &*intrinsic_name(at)? {
        "smin" => IntPredicate::LLVMIntSLE,
        "smax" => IntPredicate::LLVMIntSGE,
        "umin" => IntPredicate::LLVMIntULE,
        "umax" => IntPredicate::LLVMIntUGE,
        _ => return None,
    })
}

impl Tracer<'_> {
    fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    fn run_item(&mut self) -> Option<()> {
        let mut block = self.body.function.entry();
        loop {
            for at in block.instructions() {
                self.steps += 1;
                if self.steps > MOST_STEPS {
                    return None;
                }
                match effect(at) {
                    Effect::Hint | Effect::Control => {}
                    Effect::PureCall | Effect::Other => return None,
                    Effect::Load | Effect::Store if at.is_volatile() => return None,
                    Effect::Store if !is_fixed(self.value(at.operand(1))) => return None,
                    _ => self.perform(at)?,
                }
            }
            let next = match (block.terminator().condition(), &block.successors()[..]) {
                (_, []) => return Some(()),
                (Some(condition), &[then, otherwise]) => self.choose(condition, then, otherwise)?,
                (_, others) => others[0],
            };
            let arrive = |phi: Value| Some((phi, self.value(phi.incoming_from(block)?)));
            let arrivals: Option<Vec<_>> = next.phis().into_iter().map(arrive).collect();
            self.values.extend(arrivals?);
            block = next;
        }
    }

    fn perform(&mut self, at: Value) -> Option<()> {
        let result = match Primitive::of(at) {
            Some(Primitive::Id(dimension)) => {
                self.builder.add(self.value(at.operand(0)), self.position[dimension]).without_wrap(true, true)
            }
            Some(Primitive::Slot) => self.slot,
            Some(Primitive::Pitch) => self.pitch,
            Some(_) => return None,
            None => self.fold(at).or_else(|| self.unclamped(at)).unwrap_or_else(|| self.copy(at)),
        };
        if may_trap(result) {
            return None;
        }
        let depends_on_load =
            at.is(Opcode::LLVMLoad) || inputs(at).any(|input| self.loaded.contains(&self.value(input)));
        if depends_on_load && result.is_instruction() {
            self.loaded.insert(result);
        }
        self.values.insert(at, result);
        Some(())
    }

    fn copy(&self, at: Value) -> Value {
        copy_with(&self.builder, at, |operand| self.value(operand))
    }

    /// The builder folds constants by itself.
    fn fold(&self, at: Value) -> Option<Value> {
        use Opcode::*;
        let (builder, operand) = (&self.builder, |index| self.value(at.operand(index)));
        let is_known = |input: Value| self.value(input).as_int().is_some();
        match at.opcode()? {
            LLVMSelect => Some(operand(if operand(0).as_int()? == 0 { 2 } else { 1 })),
            _ if !at.ty().is_int() || !inputs(at).all(is_known) => None,
            LLVMFreeze => Some(operand(0)).filter(|value| value.as_int().is_some()),
            LLVMICmp => Some(builder.compare(at.int_predicate(), operand(0), operand(1))),
            opcode @ (LLVMTrunc | LLVMZExt | LLVMSExt) => Some(builder.cast(opcode, operand(0), at.ty())),
            opcode @ (LLVMAdd | LLVMSub | LLVMMul | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMShl | LLVMLShr
            | LLVMAShr | LLVMAnd | LLVMOr | LLVMXor) => Some(builder.binary(opcode, operand(0), operand(1))),
            _ => {
                let first_wins = builder.compare(winning_test(at)?, operand(0), operand(1));
                Some(builder.select(first_wins, operand(0), operand(1)))
            }
        }
    }

    /// The index, if an instruction chooses between it and its bound or its mirror image.
    fn unclamped(&mut self, at: Value) -> Option<Value> {
        if intrinsic_name(at).as_deref() == Some("abs") && at.ty().is_int() && !self.in_group.is_uniform(at) {
            let index = Some(self.value(at.operand(0))).filter(|index| !self.loaded.contains(index))?;
            let is_ahead = self.builder.compare(IntPredicate::LLVMIntSGE, index, index.ty().zero());
            return self.speculate(index, is_ahead, true);
        }
        let test = if at.is(Opcode::LLVMSelect) && at.operand(0).is(Opcode::LLVMICmp) {
            at.operand(0)
        } else if winning_test(at).is_some() {
            at
        } else {
            return None;
        };
        let (left, right) = (test.operand(0), test.operand(1));
        let (index, bound) = match [left, right].map(|side| self.in_group.is_uniform(side)) {
            [false, true] => (left, right),
            [true, false] => (right, left),
            _ => return None,
        };
        let is_chosen = at.operands().any(|arm| arm == index);
        if !is_chosen || !at.ty().is_int() || [index, bound].iter().any(|&side| self.loaded.contains(&self.value(side)))
        {
            return None;
        }
        let traced = self.value(index);
        match winning_test(at) {
            Some(wins) => self.speculate(traced, self.builder.compare(wins, traced, self.value(bound)), true),
            None => self.speculate(traced, self.value(test), at.operand(1) == index),
        }
    }

    /// Gives the index, under a guard that the condition has that outcome, unless the guard is known to fail.
    fn speculate(&mut self, index: Value, condition: Value, outcome: bool) -> Option<Value> {
        if condition.as_int().is_some_and(|known| (known != 0) != outcome) {
            return None;
        }
        self.add_guard(condition, outcome);
        Some(index)
    }

    /// A branch whose outcome is not known goes to the side that loads, under a guard.
    fn choose(&mut self, condition: Value, then: Block, otherwise: Block) -> Option<Block> {
        let (cfg, traced) = (&self.body.cfg, self.value(condition));
        let loads = |side: Block| {
            let start = cfg.index[&side];
            let own = cfg.nodes[start + 1..].iter().take_while(|node| node.dominator >= start);
            let mut blocks = own.filter_map(|node| node.block).chain([side]);
            side.predecessors().len() == 1
                && blocks.any(|block| block.instructions().iter().any(|at| at.is(Opcode::LLVMLoad)))
        };
        let is_taken = match traced.as_int() {
            Some(known) => known != 0,
            None if self.loaded.contains(&traced) || loads(then) == loads(otherwise) => return None,
            None => {
                self.add_guard(traced, loads(then));
                loads(then)
            }
        };
        Some(if is_taken { then } else { otherwise })
    }

    /// Splits a compound condition, since the work-items of a row or a column share its parts.
    fn add_guard(&mut self, condition: Value, outcome: bool) {
        if !self.guards.insert((condition, outcome)) {
            return;
        }
        let is_outcome = |index| condition.operand(index).as_int().is_some_and(|bit| (bit != 0) != outcome);
        let parts = match (condition.opcode(), outcome) {
            (Some(Opcode::LLVMAnd), true) | (Some(Opcode::LLVMOr), false) => [0, 1],
            (Some(Opcode::LLVMSelect), true) if is_outcome(2) => [0, 1],
            (Some(Opcode::LLVMSelect), false) if is_outcome(1) => [0, 2],
            _ => {
                let marker =
                    self.builder.module().declare(GUARD, condition.context().void().function(&[condition.ty()]));
                self.builder.call(marker, &[if outcome { condition } else { self.builder.not(condition) }]);
                return;
            }
        };
        for index in parts {
            self.add_guard(condition.operand(index), outcome);
        }
    }
}
