//! Evaluates expressions, loads and stores for one work-item.

use super::memory::{Cell, Use, User};
use super::{Machine, Undefined, arithmetic};
use crate::tree::{Element, Expression, Operation, Part, Place, Query, Storage, Value};

/// An object, and a cell in it.
pub type Address = (usize, usize);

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

    fn by_component(&mut self, expression: &Expression, item: usize) -> Result<Value, Undefined> {
        let (ty, from) = (expression.ty, expression.operands[0].ty);
        let mut inputs = [[0; 16]; 3];
        for (input, operand) in inputs.iter_mut().zip(&expression.operands) {
            *input = self.value(operand, item)?;
        }
        let mut result = [0; 16];
        for lane in 0..ty.lanes {
            let (a, b, c) = (inputs[0][lane], inputs[1][lane], inputs[2][lane]);
            result[lane] = match &expression.operation {
                Operation::Binary(operator) => arithmetic::binary(*operator, ty, a, b, false)?,
                Operation::Wrapping(operator) => arithmetic::binary(*operator, ty, a, b, true)?,
                Operation::Compare(comparison) => {
                    let truth = i128::from(arithmetic::compare(*comparison, from, a, b));
                    ty.wrap(if ty.is_vector() { -truth } else { truth })
                }
                Operation::Select if from.integer(a) < 0 => b,
                Operation::Select => c,
                Operation::Convert => arithmetic::convert(from, ty, a),
                Operation::Bits => from.round(from.real(a).max(f64::NEG_INFINITY)),
                Operation::Swizzle(lanes) => inputs[0][lanes[lane]],
                Operation::Builtin(function) => arithmetic::builtin(*function, ty, [a, b, c])?,
                other => unreachable!("{other:?} does not work by component"),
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
            Query::SubGroupId => item / self.sub_group_size,
            Query::Lane => item % self.sub_group_size,
        }
    }

    fn index(&mut self, index: Option<&Expression>, end: usize, item: usize) -> Result<usize, Undefined> {
        let Some(index) = index else { return Ok(0) };
        let number = index.ty.integer(self.value(index, item)?[0]);
        usize::try_from(number).ok().filter(|&number| number < end).ok_or(Undefined::OutOfBounds)
    }

    pub(super) fn address(&mut self, place: &Place, item: usize) -> Result<Address, Undefined> {
        let id = match &place.instead {
            Some((condition, other)) if self.holds(condition, item)? => *other,
            _ => place.object,
        };
        let kernel = self.kernel;
        let object = &kernel.objects[id];
        let overhang = if let Part::Run(length) = place.part { length - 1 } else { 0 };
        let end = object.length.unwrap_or(1).saturating_sub(overhang);
        let mut cell = self.index(place.index.as_ref(), end, item)? * kernel.cells(object.element);
        if let (Element::Struct(of), Some(field)) = (object.element, place.field) {
            let end = kernel.structs[of][field].length.unwrap_or(1);
            cell += kernel.cells_before(of, field) + self.index(place.field_index.as_ref(), end, item)?;
        }
        Ok((id, cell))
    }

    pub(super) fn cell(&mut self, (id, cell): Address, how: Use, item: usize) -> Result<&mut Value, Undefined> {
        let cells: &mut [Cell] = &mut self.memory[id];
        if matches!(self.kernel.objects[id].storage, Storage::Private | Storage::Lent) {
            let items: usize = self.local_size.iter().product();
            return Ok(&mut cells[cell * items + item].value);
        }
        cells[cell].note(how, User { group: self.group, item, epoch: self.epoch })?;
        Ok(&mut cells[cell].value)
    }

    fn load(&mut self, place: &Place, item: usize) -> Result<Value, Undefined> {
        let (id, first) = self.address(place, item)?;
        let mut value = *self.cell((id, first), Use::Read, item)?;
        match place.part {
            Part::Whole => {}
            Part::Component(lane) => value[0] = value[lane],
            Part::Run(length) => {
                for (lane, component) in value.iter_mut().enumerate().take(length) {
                    *component = self.cell((id, first + lane), Use::Read, item)?[0];
                }
            }
        }
        Ok(value)
    }

    pub(super) fn store(&mut self, place: &Place, value: Value, item: usize) -> Result<(), Undefined> {
        let (id, first) = self.address(place, item)?;
        match place.part {
            Part::Whole => *self.cell((id, first), Use::Write, item)? = value,
            Part::Component(lane) => self.cell((id, first), Use::Write, item)?[lane] = value[0],
            Part::Run(length) => {
                for (lane, component) in value.iter().enumerate().take(length) {
                    self.cell((id, first + lane), Use::Write, item)?[0] = *component;
                }
            }
        }
        Ok(())
    }
}
