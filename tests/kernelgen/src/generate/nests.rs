//! The loop nests that unroll-and-jam looks for, and near misses whose iterations depend on each other.

use super::{Generator, Role};
use crate::tree::Binary::{Add, And, Mul, Rem, Sub};
use crate::tree::{Block, Element, Expression, FLOAT, INT, Loop, Place, Query, Statement, Storage, UINT};

fn int(number: usize) -> Expression {
    Expression::number(INT, number as i128)
}

impl Generator {
    /// Like one row of a matrix product, in elements of an output that the work-item has to itself.
    pub(super) fn nest(&mut self) -> Block {
        let ty = self.random.pick(&[FLOAT, FLOAT, UINT]);
        let (columns, depth) = (self.random.between(3, 36), self.random.between(20, 90));
        let [column, step] = [(); 2].map(|()| self.variable(Element::Plain(INT), None, Role::Reserved));
        let sum = self.variable(Element::Plain(ty), None, Role::Reserved);
        let (id, items) = self.linear_id(Query::GlobalId);
        let id = id.to(INT);
        let [left, right] = [items + depth, depth * columns]
            .map(|length| self.add(Storage::Global, Element::Plain(ty), Some(length), Role::Input));
        let output = self.add_reserved(Storage::Global, Element::Plain(ty), Some(items * (columns + 1)));
        let own = |index: Expression| Place::at(output, id.clone().with_number(Mul, columns + 1).with(Add, index));

        let at = self.read(column);
        let first = match self.random.below(6) {
            0 => Expression::number(ty, 1),
            // What the iteration before has stored, always or now and then.
            1 => self.read(sum),
            2 => Expression::load(
                ty,
                own(at.clone().with_number(Add, 1).with_number(And, !2 & 63).with_number(Rem, columns)),
            ),
            3 => Expression::load(ty, own(int(columns).with(Sub, at.clone()))),
            _ => Expression::load(ty, own(at.clone())),
        };
        let factor = Expression::load(ty, Place::at(left, id.clone().with(Add, self.read(step))));
        let other = Place::at(right, self.read(step).with_number(Mul, columns).with(Add, at.clone()));
        let next = self.read(sum).with(Add, factor.with(Mul, Expression::load(ty, other)));
        let inner = Loop { head: vec![Statement::Assign(Place::of(sum), next)], ..self.count_up(step, int(depth)) };
        let mut head = vec![
            Statement::Assign(Place::of(sum), first),
            Statement::Loop(Box::new(inner)),
            Statement::Assign(own(at.clone()), self.read(sum)),
        ];
        if self.random.percent(25) {
            head.push(Statement::Assign(own(int(columns).with(Sub, at)), self.read(sum)));
        }
        let start = if self.random.percent(40) { id.clone().with_number(Rem, 3) } else { int(0) };
        let end = if self.random.percent(50) { int(columns) } else { self.argument(INT, columns as i128) };
        vec![Statement::Loop(Box::new(Loop { start, head, ..self.count_up(column, end) }))]
    }
}
