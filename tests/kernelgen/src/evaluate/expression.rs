//! Evaluates expressions for one work-item.

use super::memory::Location;
use super::{Machine, Undefined, arithmetic, conversion};
use crate::tree::{Expression, Operation, Query, Type, Value};

impl Machine<'_> {
    pub(super) fn holds(&mut self, condition: &Expression, item: usize) -> Result<bool, Undefined> {
        Ok(self.value(condition, item)?[0] != 0)
    }

    pub(super) fn value(&mut self, expression: &Expression, item: usize) -> Result<Value, Undefined> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Undefined::TooLong)?;
        let Expression { ty, operation, operands } = expression;
        let scalar = match operation {
            Operation::Constant(bits) => *bits,
            Operation::Load(place) => return self.load(place, item),
            Operation::Query(query, axis) => self.query(*query, *axis, item) as u64,
            Operation::Reinterpret => {
                return conversion::reinterpret(operands[0].ty, *ty, self.value(&operands[0], item)?);
            }
            Operation::AddressOf(place) => self.locate(place, item)?.0.bits(),
            Operation::Step(element) => {
                let bytes = self.number(&operands[1], item)? * self.kernel.size_of(*element) as i128;
                self.pointer(&operands[0], item)?.moved(bytes)?.bits()
            }
            Operation::Distance(element) => {
                let [to, from] = self.pointers_into_one_object(operands, item)?;
                ((to.offset - from.offset) / self.kernel.size_of(*element) as i64) as u64
            }
            Operation::Compare(comparison) if operands[0].ty.space().is_some() => {
                let [left, right] = self.pointers_into_one_object(operands, item)?;
                arithmetic::compare(*comparison, operands[0].ty, left.bits(), right.bits()).into()
            }
            Operation::Both => (self.holds(&operands[0], item)? && self.holds(&operands[1], item)?).into(),
            Operation::Either => (self.holds(&operands[0], item)? || self.holds(&operands[1], item)?).into(),
            Operation::Select if !operands[0].ty.is_vector() => {
                let chosen = if self.holds(&operands[0], item)? { 1 } else { 2 };
                return self.value(&operands[chosen], item);
            }
            Operation::Compose => {
                let mut result = [0; 16];
                for (lane, component) in result.iter_mut().enumerate().take(ty.lanes) {
                    *component = self.value(&operands[lane % operands.len()], item)?[0];
                }
                return Ok(result);
            }
            _ => return self.by_component(expression, item),
        };
        Ok([scalar; 16])
    }

    fn pointers_into_one_object(&mut self, operands: &[Expression], item: usize) -> Result<[Location; 2], Undefined> {
        let (left, right) = (self.pointer(&operands[0], item)?, self.pointer(&operands[1], item)?);
        if left.object == right.object { Ok([left, right]) } else { Err(Undefined::UnspecifiedBits) }
    }

    /// A likely outcome of `-cl-denorms-are-zero`. It only helps to tell which results are NaNs.
    fn flushed(&self, ty: Type, bits: u64) -> u64 {
        let least_normal = match ty.bits {
            _ if !self.kernel.flushes_denormals || !ty.is_float() => return bits,
            32 => f32::MIN_POSITIVE.into(),
            64 if !self.device.is_gpu => f64::MIN_POSITIVE,
            _ => return bits,
        };
        if ty.real(bits).abs() < least_normal { bits & 1 << (ty.bits - 1) } else { bits }
    }

    /// Whether the device may take a number for zero although the kernel does not allow that. The least normal number
    /// counts too, since a result may be flushed before it is rounded.
    fn may_flush(&self, (ty, bits): (Type, u64)) -> bool {
        let is_tiny = || ty.real(bits) != 0.0 && ty.real(bits).abs() <= f32::MIN_POSITIVE.into();
        !self.device.has_denormals && !self.kernel.flushes_denormals && ty.is_float() && ty.bits == 32 && is_tiny()
    }

    fn by_component(&mut self, expression: &Expression, item: usize) -> Result<Value, Undefined> {
        let (ty, from) = (expression.ty, expression.operands[0].ty);
        let mut inputs = [[0; 16]; 3];
        for (input, operand) in inputs.iter_mut().zip(&expression.operands) {
            *input = self.value(operand, item)?;
        }
        let mut result = [0; 16];
        for lane in 0..ty.lanes {
            let [a, b, c] = inputs.each_ref().map(|input| input[lane]);
            result[lane] = match &expression.operation {
                Operation::Select if from.integer(a) < 0 => b,
                Operation::Select => c,
                Operation::Swizzle(lanes) => inputs[0][lanes[lane]],
                operation => {
                    let bits = compute(operation, from, ty, [a, b, c].map(|bits| self.flushed(from, bits)))?;
                    if [(from, a), (from, b), (from, c), (ty, bits)].into_iter().any(|number| self.may_flush(number)) {
                        return Err(Undefined::UnspecifiedBits);
                    }
                    self.flushed(ty, bits)
                }
            };
        }
        Ok(result)
    }

    fn query(&self, query: Query, axis: usize, item: usize) -> usize {
        let range = &self.kernel.range;
        let local_id = super::coordinates(item, self.local_size);
        let from_offset = |axis: usize| self.group_id[axis] * range.local[axis] + local_id[axis];
        match query {
            Query::GlobalId => range.offset[axis] + from_offset(axis),
            Query::LocalId => local_id[axis],
            Query::GroupId => self.group_id[axis],
            Query::GlobalSize => range.global[axis],
            Query::LocalSize => self.local_size[axis],
            Query::Groups => range.groups()[axis],
            Query::Offset => range.offset[axis],
            Query::GlobalLinearId => (0..3).rev().fold(0, |id, axis| id * range.global[axis] + from_offset(axis)),
            Query::LocalLinearId => item,
            Query::SubGroups => self.items().div_ceil(self.device.sub_group_size),
            Query::SubGroupId => item / self.device.sub_group_size,
            Query::Lane => item % self.device.sub_group_size,
        }
    }
}

fn compute(operation: &Operation, from: Type, ty: Type, [a, b, c]: [u64; 3]) -> Result<u64, Undefined> {
    Ok(match *operation {
        Operation::Binary(operator) => arithmetic::binary(operator, ty, a, b, false)?,
        Operation::Wrapping(operator) | Operation::Overflowing(operator) => {
            arithmetic::binary(operator, ty, a, b, true)?
        }
        Operation::Compare(comparison) => {
            let truth = i128::from(arithmetic::compare(comparison, from, a, b));
            ty.wrap(if ty.is_vector() { -truth } else { truth })
        }
        Operation::Convert => conversion::convert(from, ty, a, from.is_float(), None),
        Operation::Cast => conversion::convert(from, ty, a, false, None),
        Operation::ConvertWith { saturates, rounding } => conversion::convert(from, ty, a, saturates, rounding),
        Operation::Builtin(function) => arithmetic::builtin(function, ty, [a, b, c])?,
        ref other => unreachable!("{other:?} does not work by component"),
    })
}
