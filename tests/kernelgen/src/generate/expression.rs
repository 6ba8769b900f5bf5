//! Random expressions. A `uniform` one has the same value in a whole group.

use super::{Generator, Scope};
use crate::features::Feature;
use crate::tree::Binary::{Add, And, Div, Left, Mul, Or, Rem, Right, Sub, Xor};
use crate::tree::Comparison::{AtLeast, AtMost, Equal, Greater, Less, Unequal};
use crate::tree::{Builtin, Class, Comparison, Expression, INT, LONG, Operation, Query, Type};

const COMPARISONS: [Comparison; 6] = [Less, AtMost, Greater, AtLeast, Equal, Unequal];

impl Generator {
    pub(super) fn expression(&mut self, scope: &Scope, ty: Type, uniform: bool, depth: usize) -> Expression {
        if depth == 0 {
            let leaf = self.leaf(scope, ty, uniform);
            return self.adapt(leaf, ty);
        }
        if self.uses(Feature::Bits, 20) {
            return self.reinterpreted(scope, ty, uniform, depth - 1);
        }
        if self.uses(Feature::Conversions, 20) {
            return self.converted_float(scope, ty, uniform, depth - 1);
        }
        let operand = |this: &mut Self, ty| {
            let (uniform, depth) = (uniform || this.random.percent(10), this.random.below(depth));
            this.expression(scope, ty, uniform, depth)
        };
        match self.random.below(14) {
            0 => self.condition(scope, uniform, depth - 1).select(operand(self, ty), operand(self, ty)),
            1 => {
                let test = operand(self, ty).compare(self.random.pick(&COMPARISONS), operand(self, ty));
                test.select(operand(self, ty), operand(self, ty))
            }
            2 => {
                let from = self.any_type();
                let value = operand(self, from);
                self.adapt(value, ty)
            }
            3 if ty.is_vector() => {
                let parts = (0..ty.lanes.min(3)).map(|_| operand(self, ty.component()));
                Expression::new(ty, Operation::Compose, parts.collect::<Vec<_>>())
            }
            4 | 5 => {
                let (function, count) = self.builtin(ty);
                let operands: Vec<_> = (0..count).map(|_| operand(self, ty)).collect();
                Expression::new(ty, Operation::Builtin(function), operands)
            }
            _ => {
                let (left, right) = (operand(self, ty), operand(self, ty));
                self.arithmetic(left, right)
            }
        }
    }

    pub(super) fn arithmetic(&mut self, left: Expression, right: Expression) -> Expression {
        let ty = left.ty;
        if ty.is_float() {
            // Only doubles must divide exactly.
            return left.with(self.random.pick(&[Add, Sub, Mul, if ty.bits == 64 { Div } else { Add }]), right);
        }
        match self.random.pick(&[Add, Add, Add, Sub, Sub, Mul, Mul, And, Or, Xor, Xor, Left, Right, Div, Rem]) {
            operator @ (Add | Sub | Mul) => left.wrapping(operator, right),
            operator @ (Div | Rem) => match self.random.below(3) {
                0 => left.with_number(operator, self.random.between(1, 20)),
                1 if !ty.is_vector() => {
                    right.clone().compare_number(Greater, 0).select(left.with(operator, right.clone()), right)
                }
                _ => left.with(operator, right.with_number(And, 63).with_number(Or, 1)),
            },
            operator => left.with(operator, right),
        }
    }

    /// What an optimizer gets wrong if it takes signed arithmetic never to overflow.
    pub(super) fn overflow(&mut self, scope: &Scope) -> Expression {
        let ty = self.random.pick(&[INT, INT, LONG]).with_lanes(self.any_type().lanes);
        let edge = Expression::number(ty, self.random.pick(&[ty.most() - 3, ty.least() + 3, ty.most() / 3]));
        let (left, operator) =
            (self.expression(scope, ty, false, 1).with(Xor, edge), self.random.pick(&[Add, Sub, Mul]));
        let step = self.random.between(2, 9) as i128;
        let right = match self.random.below(3) {
            0 => self.expression(scope, ty, false, 0),
            1 if !ty.is_vector() => self.argument(ty, step),
            _ => Expression::number(ty, step),
        };
        let result = Expression::new(ty, Operation::Overflowing(operator), [left.clone(), right]);
        match self.random.below(4) {
            0 => result.with_number(Div, step as usize),
            1 => result.to(LONG.with_lanes(ty.lanes)),
            _ => result.compare(self.random.pick(&COMPARISONS), left),
        }
    }

    /// A function that is exact for `ty`, and how many operands it takes.
    fn builtin(&mut self, ty: Type) -> (Builtin, usize) {
        use Builtin::*;
        match (ty.class, ty.bits) {
            (Class::Float, _) if self.random.percent(30) => (self.random.pick(&[RealMin, RealMax]), 2),
            (Class::Float, 16) => self.random.pick(&[(Magnitude, 1), (Floor, 1)]),
            (Class::Float, 32) => self.random.pick(&[(Magnitude, 1), (Floor, 1), (Fma, 3)]),
            (Class::Float, _) => self.random.pick(&[(Magnitude, 1), (Floor, 1), (Fma, 3), (Root, 1)]),
            _ if self.random.percent(20) => (self.random.pick(&[Ones, LeadingZeros]), 1),
            _ => (self.random.pick(&[Min, Max, Min, Max, MulHigh, Rotate, AddSaturated, SubSaturated, HalfAdd]), 2),
        }
    }

    /// A value of any type, though likely of `ty`.
    fn leaf(&mut self, scope: &Scope, ty: Type, uniform: bool) -> Expression {
        match self.random.below(20) {
            0..3 => return Expression::new(ty, Operation::Constant(self.any_bits(ty)), []),
            3 | 4 => return self.query(uniform),
            5 if !uniform => return self.guarded_load(scope).unwrap_or_else(|| self.query(uniform)),
            _ => {}
        }
        let readable: Vec<_> = scope.visible.iter().copied().filter(|&id| self.readable(scope, id, uniform)).collect();
        let id = match self.random.pick_any(&scope.published) {
            Some(id) if self.random.percent(40) => id,
            // Later objects are the variables, which are cheaper to read and carry more history.
            _ => self.random.pick(&readable).max(self.random.pick(&readable)),
        };
        let (place, ty) = self.place(scope, id, uniform);
        Expression::load(ty, place)
    }

    fn query(&mut self, uniform: bool) -> Expression {
        use Query::*;
        let mut queries = vec![GlobalSize, Offset];
        let offers = [
            (self.has(Feature::Groups), &[GroupId, GroupId, LocalSize, Groups][..]),
            (!uniform, &[GlobalId, GlobalId, GlobalId, GlobalId, GlobalLinearId]),
            (!uniform && self.has(Feature::Groups), &[LocalId, LocalId, LocalId, LocalLinearId]),
            (!uniform && self.has(Feature::SubGroups), &[SubGroupId, Lane]),
        ];
        queries.extend(offers.into_iter().filter(|(offered, _)| *offered).flat_map(|(_, queries)| queries));
        Expression::query(self.random.pick(&queries), self.random.below(3).min(self.random.below(3)))
    }

    pub(super) fn adapt(&mut self, value: Expression, ty: Type) -> Expression {
        let from = value.ty;
        if from.lanes == ty.lanes {
            self.convert(value, ty)
        } else if from.is_vector() {
            let lanes = (0..ty.lanes).map(|_| self.random.below(from.lanes)).collect();
            self.convert(Expression::new(from.with_lanes(ty.lanes), Operation::Swizzle(lanes), [value]), ty)
        } else {
            Expression::new(ty, Operation::Compose, [self.convert(value, ty.component())])
        }
    }

    pub(super) fn comparison_of_ids(&mut self, scope: &Scope, uniform: bool) -> Expression {
        let (value, end) = self.affine(scope, uniform);
        let (comparison, modulus) =
            (self.random.pick(&[Less, Less, Less, AtLeast, Greater, Equal, Unequal]), self.random.between(2, 5));
        match self.random.below(5) {
            0 => value.with_number(Rem, modulus).compare_number(comparison, 1),
            1 => {
                let limit = self.affine(scope, true).0.to(value.ty);
                value.compare(comparison, limit)
            }
            _ => value.compare_number(comparison, self.random.below(end + 1)),
        }
    }

    pub(super) fn condition(&mut self, scope: &Scope, uniform: bool, depth: usize) -> Expression {
        match self.random.below(10) {
            0 | 1 if depth > 0 => {
                let operation = self.random.pick(&[Operation::Both, Operation::Either]);
                let first_is_uniform = uniform || self.random.percent(25);
                let first = self.condition(scope, first_is_uniform, depth - 1);
                Expression::new(INT, operation, [first, self.condition(scope, uniform, depth - 1)])
            }
            0..5 => self.comparison_of_ids(scope, uniform),
            5 | 6 => {
                let bits = self.expression(scope, INT, uniform, depth).with_number(And, self.random.between(1, 7));
                bits.compare_number(self.random.pick(&[Equal, Unequal]), 0)
            }
            _ => {
                let ty = self.any_type().component();
                let left = self.expression(scope, ty, uniform, depth);
                left.compare(self.random.pick(&COMPARISONS), self.expression(scope, ty, uniform, 0))
            }
        }
    }
}
