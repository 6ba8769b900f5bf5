//! Uniformity analysis: finds the *shape* of each value, which is how it varies over a gang or a whole group.
//!
//! A value is uniform, affine with a [`stride`] from lane to lane, or varying. Widening keeps the first
//! two kinds scalar, and turns an affine address into a vector access.
//!
//! ```text
//! i = get_global_id(0)   stride 1
//! n = width * 2          uniform
//! p = &a[i + n]          stride 4, in bytes
//! x = *p                 varying
//! ```
//!
//! Values decide which branches diverge, and those decide which phis vary. So this sweeps over the function together
//! with [`Flow`] until nothing changes.

use ferrocl_llvm::{Opcode, Value};
use rustc_hash::FxHashMap;

use super::cfg::Cfg;
use super::effect::{Effect, effect, inputs};
use super::flow::Flow;
use super::stride::{self, Stride};
use crate::gang::Gang;
use crate::primitive::Primitive;

const LIKELY_STRIDE: &str = "ferrocl.likely-stride";

/// Notes the stride that a value had when it was saved, on the load that restores it.
pub fn mark_likely_stride(load: Value, stride: i64) {
    load.set_metadata(LIKELY_STRIDE, Some(load.context().metadata_node(&[load.context().i64(stride)])));
}

pub fn likely_stride(load: Value) -> Option<i64> {
    load.metadata(LIKELY_STRIDE)?.operand(0).as_int()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub stride: Stride,
    /// Whether the rows of a gang may differ.
    pub per_row: bool,
}

impl Shape {
    pub const UNIFORM: Self = Self { stride: Stride::UNIFORM, per_row: false };

    fn join(self, other: Self) -> Self {
        Self { stride: self.stride.join(other.stride), per_row: self.per_row || other.per_row }
    }
}

/// The work-items that are compared.
#[derive(Clone, Copy)]
pub enum Scope {
    Gang(Gang),
    Group,
}

/// Values that are not listed are uniform.
#[derive(Clone, Default)]
pub struct Shapes(pub FxHashMap<Value, Shape>);

impl Shapes {
    pub fn of(&self, value: Value) -> Shape {
        self.0.get(&value).copied().unwrap_or(Shape::UNIFORM)
    }

    pub fn stride(&self, value: Value) -> Stride {
        self.of(value).stride
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value) == Shape::UNIFORM
    }
}

/// `given` holds the shapes of varying parameters, and those that a guard has checked.
pub fn analyse(cfg: &Cfg, scope: Scope, given: &Shapes) -> (Shapes, Flow) {
    let mut solver = Solver { scope, shapes: given.clone() };
    let mut flow = Flow::new(cfg);
    let is_single = matches!(scope, Scope::Gang(gang) if gang.items() == 1);
    let mut changed = true;
    while changed {
        changed = false;
        flow.restart(cfg);
        for (number, node) in cfg.nodes.iter().enumerate() {
            let block = node.block.filter(|_| !is_single);
            for instruction in block.iter().flat_map(|block| block.instructions()) {
                if !instruction.is(Opcode::LLVMPHI) && !given.0.contains_key(&instruction) {
                    solver.shapes.0.insert(instruction, solver.shape_of(instruction));
                }
            }
            let diverges = cfg.condition(number).is_some_and(|condition| !solver.shapes.is_uniform(condition));
            changed |= flow.visit(cfg, number, diverges);
            let Some(block) = block else { continue };
            for &target in &node.successors {
                let receiver = cfg.receiver(target);
                for phi in cfg.nodes[receiver].block.iter().flat_map(|block| block.phis()) {
                    let grew = solver.merge(phi, phi.incoming_from(block), flow.blends(number, target));
                    changed |= grew && receiver != target;
                }
            }
        }
    }
    (solver.shapes, flow)
}

struct Solver {
    scope: Scope,
    shapes: Shapes,
}

impl Solver {
    fn varying(&self) -> Shape {
        Shape { stride: Stride::Varying, per_row: matches!(self.scope, Scope::Gang(gang) if gang.rows > 1) }
    }

    /// Joins the shape that an edge brings into a phi. Tells whether that changed it.
    fn merge(&mut self, phi: Value, incoming: Option<Value>, blends: bool) -> bool {
        // A gang in which no lane sets the value must not save it for the whole group.
        let counts = |value: &Value| !value.is_undefined() || (blends && matches!(self.scope, Scope::Group));
        let Some(incoming) = incoming.filter(counts) else { return false };
        let shape = if blends { self.varying() } else { self.shapes.of(incoming) };
        let known = self.shapes.0.get(&phi).copied();
        let merged = known.map_or(shape, |known| known.join(shape));
        self.shapes.0.insert(phi, merged);
        known != Some(merged)
    }

    fn shape_of(&self, instruction: Value) -> Shape {
        if let Some(primitive) = Primitive::of(instruction).filter(|&primitive| primitive != Primitive::Elementwise) {
            return self.shape_of_primitive(primitive, instruction);
        }
        let per_row = inputs(instruction).any(|input| self.shapes.of(input).per_row);
        let lanes_agree = inputs(instruction).all(|input| self.shapes.stride(input) == Stride::UNIFORM);
        let is_shared =
            |gang_only: bool| lanes_agree && !per_row && (!gang_only || matches!(self.scope, Scope::Gang(_)));
        let stride = match (effect(instruction), self.scope) {
            (Effect::Load, _) if instruction.is_volatile() && !is_shared(true) => return self.varying(),
            (Effect::Arithmetic | Effect::Load, _) if lanes_agree => Stride::UNIFORM,
            (Effect::Arithmetic, Scope::Gang(gang)) => {
                stride::derive(instruction, &|value| self.shapes.stride(value), gang.span())
            }
            (Effect::Load, _) => likely_stride(instruction).map_or(Stride::Varying, Stride::likely),
            (Effect::PureCall, _) if is_shared(false) => Stride::UNIFORM,
            (Effect::Other, _) if instruction.is(Opcode::LLVMLoad) && is_shared(true) => Stride::UNIFORM,
            (Effect::Other, _) => return self.varying(),
            _ => Stride::Varying,
        };
        Shape { stride, per_row }
    }

    fn shape_of_primitive(&self, primitive: Primitive, call: Value) -> Shape {
        let Scope::Gang(gang) = self.scope else {
            return if primitive == Primitive::Pitch { Shape::UNIFORM } else { self.varying() };
        };
        let is_whole = || call.operand(3).as_int() >= Some(gang.lanes.into());
        match primitive {
            Primitive::Id(dimension) => Shape {
                stride: Stride::exact((dimension == gang.dimensions[0]).into()),
                per_row: gang.rows > 1 && dimension == gang.dimensions[1],
            },
            Primitive::Slot | Primitive::Lane => Shape { stride: Stride::exact(1), ..self.varying() },
            Primitive::Shuffle if !self.shapes.is_uniform(call.operand(1)) => self.varying(),
            Primitive::Reduce if !is_whole() => self.varying(),
            Primitive::Scan { .. } => self.varying(),
            _ => Shape::UNIFORM,
        }
    }
}
