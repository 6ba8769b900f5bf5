//! The two openings for which the vectorizer has code of its own: a copy of a tile, and a test that most fail.

use super::{Generator, Role, Scope};
use crate::tree::Binary::{Add, And, Div, Mul, Rem, Sub};
use crate::tree::Comparison::{AtLeast, Equal, Greater, Less, Unequal};
use crate::tree::{
    Block, Builtin, Class, Element, Expression, FLOAT, INT, Jump, Loop, Operation, Place, Query, Statement, Storage,
    Type, UCHAR, UINT,
};

/// What a tile holds where it sticks out of its image.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Border {
    Clamp,
    Mirror,
    Zero,
}

fn int(number: usize) -> Expression {
    Expression::number(INT, number as i128)
}

impl Border {
    fn coordinate(self, at: Expression, size: Expression) -> Expression {
        let last = size.clone().with_number(Sub, 1);
        match self {
            Self::Clamp => Expression::new(INT, Operation::Builtin(Builtin::Clamp), [at, int(0), last]),
            Self::Mirror => {
                let at = at.clone().compare_number(Less, 0).select(int(0).with(Sub, at.clone()), at);
                at.clone().compare(AtLeast, size).select(last.with_number(Mul, 2).with(Sub, at.clone()), at)
            }
            Self::Zero => at,
        }
    }
}

impl Generator {
    /// The group copies its part of an image with a border into local memory, and between two barriers all read that.
    pub(super) fn tile(&mut self, scope: &Scope) -> Block {
        let (range, radius) = (self.kernel.range, self.random.between(1, 3));
        let border = self.random.pick(&[Border::Clamp, Border::Clamp, Border::Mirror, Border::Zero]);
        let reach = [radius, if range.dimensions > 1 { radius } else { 0 }];
        let [columns, rows] = [0, 1].map(|axis| range.local[axis] + 2 * reach[axis]);
        let (pitch, items) = (columns + self.random.below(2), range.local[0] * range.local[1]);
        let counter = self.variable(Element::Plain(INT), None, Role::Reserved);
        let within = [self.read(counter).with_number(Rem, columns), self.read(counter).with_number(Div, columns)];

        // With a margin around the range, most tiles lie inside the image.
        let margins = if self.random.percent(70) || range.global[1] <= radius { reach } else { [0; 2] };
        let sides =
            [0, 1].map(|axis| range.global[axis] + 2 * margins[axis] - self.random.below(margins[axis].min(1) + 1));
        let (mut coordinates, mut tests) = (Vec::new(), Vec::new());
        let sizes =
            sides.map(|side| if self.random.percent(50) { int(side) } else { self.argument(INT, side as i128) });
        for axis in 0..2 {
            let origin = Expression::query(Query::GroupId, axis).to(INT).with_number(Mul, range.local[axis]);
            let at = origin.with_number(Sub, reach[axis] - margins[axis]).with(Add, within[axis].clone());
            tests.extend([at.clone().compare_number(AtLeast, 0), at.clone().compare(Less, sizes[axis].clone())]);
            coordinates.push(border.coordinate(at, sizes[axis].clone()));
        }
        let types = [self.any_type().component(), UCHAR, FLOAT];
        let pixel = self.random.pick(&types);
        let ty = self.random.pick(&[pixel, pixel, types[0]]);
        let image = self.add(Storage::Global, Element::Plain(pixel), Some(sides[0] * sides[1]), Role::Input);
        let index = coordinates[1].clone().with(Mul, sizes[0].clone()).with(Add, coordinates[0].clone());
        let mut value = Expression::load(pixel, Place::at(image, index));
        if border == Border::Zero {
            let inside = tests.into_iter().reduce(|all, test| Expression::new(INT, Operation::Both, [all, test]));
            value = inside.expect("there are two axes").select(value, Expression::number(pixel, 0));
        }
        value = self.convert(value, ty);
        if self.random.percent(40) {
            let operand = Expression::new(ty, Operation::Constant(self.any_bits(ty)), []);
            value = self.arithmetic(value, operand);
        }

        let tile = self.add_reserved(Storage::Local, Element::Plain(ty), Some(rows * pitch));
        let [column, row] = within;
        let head = vec![Statement::Assign(Place::at(tile, row.with_number(Mul, pitch).with(Add, column)), value)];
        let (start, next) = (self.linear_id(Query::LocalId).0.to(INT), self.read(counter).with_number(Add, items));
        let copy = Loop { start, next, head, ..self.count_up(counter, int(rows * columns)) };
        let mut block = if self.random.percent(85) { vec![Statement::Barrier] } else { Vec::new() };
        block.extend([Statement::Loop(Box::new(copy)), Statement::Barrier]);

        let mut inner = Scope { jumps: Vec::new(), ..scope.nested(true) };
        inner.visible.push(tile);
        inner.published.push(tile);
        let [x, y] = [0, 1].map(|axis| Expression::query(Query::LocalId, axis).to(INT));
        for corner in [[0, 0], [2, 0], [0, 2], [2, 2]] {
            let offset = corner[1] * reach[1] * pitch + corner[0] * reach[0];
            let index = y.clone().with_number(Mul, pitch).with(Add, x.clone()).with_number(Add, offset);
            block.push(self.observe(Expression::load(ty, Place::at(tile, index))));
        }
        if self.random.percent(50) {
            block.extend(self.block(&inner));
        }
        block.push(Statement::Barrier);
        block
    }

    /// Returns unless a flag in memory says otherwise, after a test of bounds or none.
    pub(super) fn opening_tests(&mut self) -> Block {
        let leave_if = |condition| Statement::If(condition, vec![Statement::Jump(Jump::Return)], Vec::new());
        let (id, items) = self.linear_id(Query::GlobalId);
        let mut block = Vec::new();
        if self.random.percent(50) {
            let end = self.random.between(items.div_ceil(2), items);
            let end = self.argument(id.ty, end as i128);
            block.push(leave_if(id.clone().compare(AtLeast, end)));
        }
        let ty = self.random.pick(&[INT, INT, UINT, UCHAR, Type::scalar(Class::Signed, 16), FLOAT]);
        let flags = self.add(Storage::Global, Element::Plain(ty), Some(items), Role::Input);
        let flag = Expression::load(ty, Place::at(flags, id));
        let level = self.random.below(5) as i128;
        let level = if self.random.percent(50) { Expression::number(ty, level) } else { self.argument(ty, level) };
        block.push(leave_if(match self.random.below(3) {
            0 if !ty.is_float() => flag.with_number(And, 3).compare_number(self.random.pick(&[Equal, Unequal]), 0),
            _ => flag.compare(self.random.pick(&[Unequal, Greater, Greater, Less]), level),
        }));
        block
    }
}
