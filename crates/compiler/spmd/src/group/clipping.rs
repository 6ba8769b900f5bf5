//! Clips the loops over gangs to the work-items that pass a region's opening tests.
//!
//! ```text
//! if (lid < stride) sums[lid] += sums[lid + stride];      gangs up to `stride`
//! if (row > k && row < n && column > k) ...               gangs from `k + 1`, in both dimensions
//! ```
//!
//! A test counts if it compares an id with a value that is known before the first gang, and if a work-item that fails it
//! does nothing. The tests stay in the code, and at least one gang runs. So such a work-item may still save state of the
//! whole group, as long as all others save the same. It is used at the full tier.

use ferrocl_llvm::{Builder, IntPredicate, Opcode, Value};

use crate::analysis::Body;
use crate::analysis::address::object_of;
use crate::analysis::effect::{Effect, effect, inputs, may_trap, pointer_of};
use crate::edit::copy_with;
use crate::primitive::Primitive;

/// How far a value is followed to show that it is known beforehand.
const DEPTH: u32 = 5;
/// No id reaches this.
const BEYOND_IDS: i64 = 1 << 31;

/// The work-items with work have an id of at least `bound + shift`, or below that if this is an upper limit.
struct Limit {
    dimension: usize,
    /// The id of the group's first work-item.
    origin: Value,
    bound: Value,
    is_signed: bool,
    shift: i64,
    is_upper: bool,
}

#[derive(Default)]
pub struct Clipping {
    limits: Vec<Limit>,
}

impl Clipping {
    /// `state` points to the values that the group keeps across its barriers.
    pub fn find(body: &Body, state: Option<Value>) -> Self {
        let (cfg, mut clipping, mut node) = (&body.cfg, Self::default(), 0);
        while let Some(block) = cfg.nodes[node].block
            && cfg.nodes[node].loop_id.is_none()
            && block.instructions().into_iter().all(has_no_effect)
        {
            node = match (cfg.condition(node), &cfg.nodes[node].successors[..]) {
                (None, &[next]) => next,
                (Some(condition), &[then, otherwise]) if is_idle(body, otherwise, state) => {
                    clipping.require(condition, true, DEPTH);
                    then
                }
                (Some(condition), &[then, otherwise]) if is_idle(body, then, state) => {
                    clipping.require(condition, false, DEPTH);
                    otherwise
                }
                _ => break,
            };
        }
        clipping
    }

    pub fn is_empty(&self) -> bool {
        self.limits.is_empty()
    }

    /// Notes the limits that follow if a condition has this outcome.
    fn require(&mut self, condition: Value, outcome: bool, depth: u32) {
        use Opcode::*;
        let is_literal = |index, truth: bool| condition.operand(index).as_unsigned() == Some(truth.into());
        let parts = match (condition.opcode(), outcome) {
            (Some(LLVMAnd), true) | (Some(LLVMOr), false) => [0, 1],
            (Some(LLVMSelect), true) if is_literal(2, false) => [0, 1],
            (Some(LLVMSelect), false) if is_literal(1, true) => [0, 2],
            (Some(LLVMICmp), _) => return self.require_comparison(condition, outcome),
            _ => return,
        };
        for part in parts.into_iter().filter(|_| depth > 0) {
            self.require(condition.operand(part), outcome, depth - 1);
        }
    }

    fn require_comparison(&mut self, comparison: Value, outcome: bool) {
        use IntPredicate::*;
        let Some((side, id, dimension)) = (0..2).find_map(|side| as_id(comparison.operand(side), side)) else { return };
        let (origin, bound, predicate) = (id.operand(0), comparison.operand(1 - side), comparison.int_predicate());
        if !is_known(bound, DEPTH) || !is_known(origin, DEPTH) {
            return;
        }
        // Whether the comparison holds if its left side is the smaller, and if both are equal.
        let (if_less, if_equal) = match predicate {
            LLVMIntULT | LLVMIntSLT => (true, false),
            LLVMIntULE | LLVMIntSLE => (true, true),
            LLVMIntUGT | LLVMIntSGT => (false, false),
            LLVMIntUGE | LLVMIntSGE => (false, true),
            LLVMIntEQ | LLVMIntNE => (false, predicate == LLVMIntEQ),
        };
        let is_signed = matches!(predicate, LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE);
        let admits_bound = if_equal == outcome;
        let mut limit = |is_upper: bool| {
            let shift = i64::from(is_upper == admits_bound);
            self.limits.push(Limit { dimension, origin, bound, is_signed, shift, is_upper });
        };
        if !matches!(predicate, LLVMIntEQ | LLVMIntNE) {
            limit((if_less == (side == 0)) == outcome);
        } else if admits_bound {
            limit(true);
            limit(false);
        }
    }

    /// The positions along a dimension at which gangs need to run: the first, which is a multiple of their `extent`,
    /// and the end, which lies beyond that.
    pub fn range(
        &self,
        builder: &Builder,
        arguments: &[Value],
        dimension: usize,
        size: Value,
        extent: u32,
    ) -> [Value; 2] {
        let word = builder.context().int(64);
        let mut limits = self.limits.iter().filter(|limit| limit.dimension == dimension).peekable();
        if limits.peek().is_none() {
            return [size.ty().zero(), size];
        }
        let [least, most] = ["llvm.smin", "llvm.smax"].map(|name| move |a, b| builder.math(name, &[a, b]));
        let whole = builder.resize(size, word, false);
        let (mut start, mut end) = (word.zero(), whole);
        for limit in limits {
            let bound = builder.freeze(compute(builder, limit.bound, arguments));
            let bound = builder.resize(bound, word, limit.is_signed);
            let bound = if limit.is_signed {
                most(least(bound, word.constant(BEYOND_IDS)), word.constant(-1))
            } else {
                builder.math("llvm.umin", &[bound, word.constant(BEYOND_IDS)])
            };
            let origin = builder.resize(compute(builder, limit.origin, arguments), word, false);
            let position = builder.sub(builder.add(bound, word.constant(limit.shift)), origin);
            if limit.is_upper { end = least(end, position) } else { start = most(start, position) }
        }
        let start = builder.and(least(start, builder.sub(whole, word.constant(1))), word.constant(-i64::from(extent)));
        let end = most(end, builder.add(start, word.constant(1)));
        [start, end].map(|position| builder.resize(position, size.ty(), false))
    }
}

/// The side that was given, the call that a value is or extends, and its dimension.
fn as_id(value: Value, side: u32) -> Option<(u32, Value, usize)> {
    let is_extension = value.is(Opcode::LLVMZExt) || value.is(Opcode::LLVMSExt);
    let call = if is_extension && value.ty().bits() == 64 { value.operand(0) } else { value };
    if let Some(Primitive::Id(dimension)) = Primitive::of(call) { Some((side, call, dimension)) } else { None }
}

/// Whether a value follows from the parameters alone.
fn is_known(value: Value, depth: u32) -> bool {
    if !value.is_instruction() {
        return !value.is_undefined();
    }
    let is_plain = effect(value) == Effect::Arithmetic && Primitive::of(value).is_none() && !may_trap(value);
    depth > 0 && is_plain && inputs(value).all(|input| is_known(input, depth - 1))
}

/// Writes a [known](is_known) value of a region into the group function.
fn compute(builder: &Builder, value: Value, arguments: &[Value]) -> Value {
    if value.is_argument() {
        let index = value.parent_function().parameters().iter().position(|&parameter| parameter == value);
        return arguments[index.expect("it is a parameter")];
    }
    if !value.is_instruction() {
        return value;
    }
    copy_with(builder, value, |operand| compute(builder, operand, arguments))
}

fn has_no_effect(at: Value) -> bool {
    match effect(at) {
        Effect::Load => !at.is_volatile(),
        Effect::Store | Effect::Other => false,
        Effect::Hint | Effect::Arithmetic | Effect::PureCall | Effect::Control => true,
    }
}

/// The nodes that can be reached from one without passing another.
fn reachable(body: &Body, from: usize, without: Option<usize>) -> Vec<usize> {
    let mut is_reached = vec![false; body.cfg.nodes.len()];
    is_reached[from] = true;
    let mut nodes = Vec::new();
    // Edges lead forwards.
    for node in from..is_reached.len() {
        if is_reached[node] && Some(node) != without {
            nodes.push(node);
            for &next in &body.cfg.nodes[node].successors {
                is_reached[next] = true;
            }
        }
    }
    nodes
}

/// Whether a work-item that gets to a node does nothing more, except what every work-item does.
fn is_idle(body: &Body, mut node: usize, state: Option<Value>) -> bool {
    let cfg = &body.cfg;
    let instructions = |node: usize| cfg.nodes[node].block.map(|block| block.instructions()).unwrap_or_default();
    let is_empty = |node: usize| cfg.nodes[node].loop_id.is_none() && instructions(node).into_iter().all(has_no_effect);
    if reachable(body, node, None).into_iter().all(is_empty) {
        return true;
    }
    while let &[next] = &cfg.nodes[node].successors[..]
        && is_empty(node)
    {
        node = next;
    }
    let saves_known_state = |at: Value| {
        let is_state = || state.is_some() && object_of(pointer_of(at)) == state;
        effect(at) == Effect::Store && is_state() && at.operands().all(|operand| is_known(operand, DEPTH))
    };
    let is_same_for_all = |node: usize| {
        cfg.nodes[node].loop_id.is_none()
            && cfg.condition(node).is_none_or(|condition| is_known(condition, DEPTH))
            && instructions(node).into_iter().all(|at| has_no_effect(at) || saves_known_state(at))
    };
    let ends_work_item = |node: usize| cfg.nodes[node].block.is_some() && cfg.nodes[node].successors.is_empty();
    reachable(body, node, None).into_iter().all(is_same_for_all)
        && !reachable(body, 0, Some(node)).into_iter().any(ends_work_item)
}
