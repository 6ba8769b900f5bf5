//! Widens the primitives: positions, and the operations across a sub-group.
//!
//! A sub-group is a gang of one vector, so its reductions, scans and shuffles are permutations of that vector.

use ferrocl_llvm::{Builder, Value};

use super::Emitter;
use crate::primitive::Primitive;

/// In the order of the literals that the built-in functions pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Mul,
    Min,
    Max,
    UMin,
    UMax,
    And,
    Or,
    Xor,
}

impl Operation {
    fn from_literal(literal: Value) -> Self {
        use Operation::*;
        [Add, Mul, Min, Max, UMin, UMax, And, Or, Xor][literal.as_int().expect("the operation is a literal") as usize]
    }

    pub fn apply(self, builder: &Builder, a: Value, b: Value) -> Value {
        match (self, a.ty().scalar().is_float()) {
            (Self::Add, true) => builder.fadd(a, b),
            (Self::Add, false) => builder.add(a, b),
            (Self::Mul, true) => builder.fmul(a, b),
            (Self::Mul, false) => builder.mul(a, b),
            (Self::Min, true) => builder.math("llvm.minnum", &[a, b]),
            (Self::Max, true) => builder.math("llvm.maxnum", &[a, b]),
            (Self::Min, false) => builder.math("llvm.smin", &[a, b]),
            (Self::Max, false) => builder.math("llvm.smax", &[a, b]),
            (Self::UMin, _) => builder.math("llvm.umin", &[a, b]),
            (Self::UMax, _) => builder.math("llvm.umax", &[a, b]),
            (Self::And, _) => builder.and(a, b),
            (Self::Or, _) => builder.or(a, b),
            (Self::Xor, _) => builder.xor(a, b),
        }
    }
}

impl Emitter<'_> {
    pub(super) fn emit_primitive(&mut self, primitive: Primitive, call: Value) {
        let (builder, context, site, gang) = (self.builder, self.builder.context(), self.site(), self.gang);
        let sum = |a, b| builder.add(a, b).without_wrap(true, true);
        let by_row = |first: Value, distance: Value| {
            self.rows(self.shape(call).per_row)
                .map(|row| sum(first, builder.mul(distance, context.i32(row as i64))))
                .collect()
        };
        let firsts = match primitive {
            Primitive::Id(dimension) => {
                by_row(sum(self.first(call.operand(0), 0), site.position[dimension]), context.i32(1))
            }
            Primitive::Slot => by_row(site.slot, site.slots_per_row),
            Primitive::Pitch => vec![site.pitch],
            Primitive::All => {
                let fails = |part| self.within(self.mask[part], builder.not(self.vector(call.operand(0), part)));
                vec![builder.not(self.any(&self.parts(true).map(fails).collect::<Vec<_>>()))]
            }
            Primitive::Lane => vec![context.i32(0)],
            Primitive::SubGroupId => vec![builder.udiv(site.linear, context.i32(gang.lanes.into()))],
            Primitive::Ballot => {
                let votes = self.within(self.mask[0], builder.is_not_zero(self.vector(call.operand(0), 0)));
                vec![builder.resize(self.bits(votes), call.ty(), false)]
            }
            Primitive::Shuffle | Primitive::Reduce | Primitive::Scan { .. } => match self.across_lanes(primitive, call)
            {
                result if !result.ty().is_vector() => vec![result],
                result if self.plan.shapes.is_uniform(call) => vec![builder.lane(result, 0)],
                result => return self.set_leaves(call, vec![vec![result]]),
            },
            // The lanes run in step, and regions hold no barriers.
            Primitive::SubGroupBarrier | Primitive::Barrier | Primitive::Yield | Primitive::Elementwise => return,
        };
        self.set_firsts(call, firsts);
    }

    fn across_lanes(&self, primitive: Primitive, call: Value) -> Value {
        let (builder, lanes) = (self.builder, self.gang.lanes);
        let vector = |index| self.vector(call.operand(index), 0);
        if primitive == Primitive::Shuffle {
            let values = builder.freeze(vector(0));
            let wrapped = |lane: Value| builder.and(builder.freeze(lane), lane.ty().constant(i64::from(lanes) - 1));
            if self.plan.shapes.is_uniform(call) {
                return builder.extract(values, wrapped(self.first(call.operand(1), 0)));
            }
            // LLVM makes one permutation of this.
            let sources = wrapped(vector(1));
            let fetch = |all, lane| builder.with_lane(all, builder.extract(values, builder.lane(sources, lane)), lane);
            return (0..lanes).fold(values.ty().poison(), fetch);
        }
        let (identity, operation) = (vector(1), Operation::from_literal(call.operand(2)));
        let values = builder.select(self.mask[0], vector(0), identity);
        match primitive {
            Primitive::Scan { inclusive: true } => self.scan(operation, values),
            Primitive::Scan { inclusive: false } => self.shifted_up(self.scan(operation, values), identity, 1),
            _ => (0..lanes.ilog2()).map(|level| 1 << level).fold(values, |values, distance| {
                // Both partners combine in the same order, so they get the same bits.
                let [low, high] = [0, distance]
                    .map(|half| builder.permute(values, (0..lanes as i32).map(|lane| lane & !distance | half)));
                let is_in_cluster = builder.below(vector(3).ty().constant(distance.into()), vector(3));
                builder.select(is_in_cluster, operation.apply(builder, low, high), values)
            }),
        }
    }

    /// Moves lanes up, and takes the lowest ones from `fill`.
    pub(super) fn shifted_up(&self, values: Value, fill: Value, distance: i32) -> Value {
        let lanes = self.gang.lanes as i32;
        self.builder.shuffle(
            values,
            fill,
            (0..lanes).map(|lane| if lane < distance { lanes + lane } else { lane - distance }),
        )
    }

    /// Each lane combined with all before it.
    pub(super) fn scan(&self, operation: Operation, values: Value) -> Value {
        let lanes = self.gang.lanes as i32;
        (0..lanes.ilog2()).map(|level| 1 << level).fold(values, |values, distance| {
            let combined = operation.apply(self.builder, self.shifted_up(values, values, distance), values);
            self.builder.shuffle(
                values,
                combined,
                (0..lanes).map(|lane| if lane < distance { lane } else { lanes + lane }),
            )
        })
    }
}
