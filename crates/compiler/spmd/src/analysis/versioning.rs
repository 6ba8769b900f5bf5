//! Gang versioning: finds facts that hold for most gangs, and that a guard can check before a gang starts.
//!
//! One kind is that all the gang's work-items agree on a bounds test, as in `if (i < n)`. The other is that an index
//! made by a clamp, mask or remainder runs on without a break, as in `a[min(i + 1, n - 1)]`. At the full tier, the
//! region gets a second plan under these assumptions. Gangs that are full and pass the guard run that version, which
//! needs no masks or gathers for them. The others take the general version.

use ferrocl_llvm::{Opcode, Value};
use rustc_hash::FxHashSet;

use super::effect::{Effect, effect, inputs};
use super::shape::{Shape, Shapes, likely_stride};
use super::stride::{Stride, is_about_position};
use super::{Body, Plan};

/// More checks than this would rarely all pass, and cost more than they save.
const MOST_ASSUMPTIONS: usize = 40;

#[derive(Default)]
pub struct Assumptions {
    pub shapes: Shapes,
    /// The assumed values and all that they are computed from, in order.
    pub slice: Vec<Value>,
}

/// `spans_group` tells that every gang holds the first and the last work-item of a row.
pub fn find(body: &Body, general: &Plan, spans_group: bool) -> Assumptions {
    let mut finder = Finder {
        shapes: &general.shapes,
        early: computable_at_entry(body, general),
        seen: FxHashSet::default(),
        assumed: Shapes::default(),
        spans_group,
    };
    // A test after the last loop is not worth the risk of running the loops with masks.
    let last = body.cfg.loops.iter().map(|it| it.end).max().unwrap_or(usize::MAX);
    for (number, block) in body.cfg.blocks().take_while(|&(number, _)| number <= last) {
        if let Some(condition) = body.cfg.condition(number) {
            finder.condition(condition);
        }
        let access_groups = block.instructions().into_iter().filter_map(|access| general.accesses.groups.get(&access));
        for access_group in access_groups.filter(|access_group| access_group.needs_test()) {
            for &(term, _) in &access_group.address.terms {
                finder.index(term, access_group.address.bits());
            }
        }
    }
    let mut slice = FxHashSet::default();
    let mut pending: Vec<_> = finder.assumed.0.keys().copied().collect();
    while let Some(value) = pending.pop() {
        if value.is_instruction() && slice.insert(value) {
            pending.extend(inputs(value));
        }
    }
    let mut slice: Vec<_> = slice.into_iter().collect();
    slice.sort_by_key(|&value| body.position(value));
    Assumptions { shapes: finder.assumed, slice }
}

/// The values that a guard can compute before the gang starts, with no side effect and the same result.
fn computable_at_entry(body: &Body, general: &Plan) -> FxHashSet<Value> {
    let (mut early, mut is_memory_fresh) = (FxHashSet::default(), true);
    for instruction in body.cfg.instructions() {
        let is_safe = match effect(instruction) {
            Effect::Arithmetic => instruction.ty().is_scalar(),
            Effect::Load if likely_stride(instruction).is_some() => true,
            Effect::Load => is_memory_fresh && !instruction.is_volatile() && general.shapes.is_uniform(instruction),
            Effect::Hint | Effect::PureCall => false,
            Effect::Store | Effect::Control | Effect::Other => {
                is_memory_fresh = false;
                false
            }
        };
        if is_safe && inputs(instruction).all(|input| input.is_argument() || early.contains(&input)) {
            early.insert(instruction);
        }
    }
    early
}

struct Finder<'a> {
    shapes: &'a Shapes,
    early: FxHashSet<Value>,
    seen: FxHashSet<Value>,
    assumed: Shapes,
    spans_group: bool,
}

impl Finder<'_> {
    fn is_new(&mut self, value: Value) -> bool {
        value.is_instruction() && self.assumed.0.len() < MOST_ASSUMPTIONS && self.seen.insert(value)
    }

    fn condition(&mut self, condition: Value) {
        if self.shapes.is_uniform(condition) || !self.is_new(condition) {
            return;
        }
        if inputs(condition).all(|input| input.ty().is_bool()) && effect(condition) == Effect::Arithmetic {
            for input in inputs(condition) {
                self.condition(input);
            }
        } else if self.early.contains(&condition) && is_about_position(condition, &|value| self.shapes.stride(value)) {
            let always_splits =
                self.spans_group && self.shapes.stride(condition) != Stride::UNIFORM && is_fixed(condition, 8);
            if !always_splits {
                self.assumed.0.insert(condition, Shape::UNIFORM);
            }
        }
    }

    fn index(&mut self, value: Value, bits: u32) {
        let shape = self.shapes.of(value);
        let Some(stride) = shape.stride.amount().filter(|_| !shape.stride.holds_for(bits) && self.is_new(value)) else {
            return;
        };
        if self.early.contains(&value) {
            self.assumed.0.insert(value, Shape { stride: Stride::exact(stride), ..shape });
        } else if effect(value) == Effect::Arithmetic || value.is(Opcode::LLVMPHI) {
            for input in inputs(value) {
                self.index(input, bits);
            }
        }
    }
}

/// Whether a value depends on the position in the group alone.
fn is_fixed(value: Value, depth: u32) -> bool {
    depth > 0
        && value.is_instruction()
        && effect(value) == Effect::Arithmetic
        && inputs(value).all(|input| is_fixed(input, depth - 1))
}
