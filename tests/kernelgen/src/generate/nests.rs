//! The loops of sums that the vectorizer jams or splits, and near misses whose sums depend on each other.

use super::{Generator, Role};
use crate::tree::Binary::{Add, And, Mul, Rem, Sub};
use crate::tree::{Block, Element, Expression, FLOAT, INT, Loop, Place, Query, Statement, Storage, UINT};

fn int(number: usize) -> Expression {
    Expression::number(INT, number as i128)
}

impl Generator {
    /// Like a block of a matrix product that is kept in registers, or across the barriers around each step.
    pub(super) fn many_sums(&mut self, has_barriers: bool) -> Block {
        let ty = self.random.pick(&[FLOAT, UINT]);
        let (rows, columns, depth) =
            (self.random.between(4, 8), self.random.between(4, 5), self.random.between(20, 40));
        let step = self.variable(Element::Plain(INT), None, Role::Reserved);
        let sums: Vec<_> =
            (0..rows * columns).map(|_| self.variable(Element::Plain(ty), None, Role::Reserved)).collect();
        let id = Expression::query(Query::GlobalId, 0).with(Sub, Expression::query(Query::Offset, 0)).to(INT);
        let ids = self.kernel.range.global[0];
        let [left, right] = [rows * depth, ids + depth + 8 * columns]
            .map(|length| self.add(Storage::Global, Element::Plain(ty), Some(length), Role::Input));
        let is_chained = self.random.percent(if has_barriers { 50 } else { 15 });
        let mut head = Vec::new();
        for (index, &sum) in sums.iter().enumerate() {
            let factor = Place::at(left, self.read(step).with_number(Add, index / columns * depth));
            let other = Place::at(right, id.clone().with(Add, self.read(step)).with_number(Add, index % columns * 8));
            let product = Expression::load(ty, factor).with(Mul, Expression::load(ty, other));
            let before = if is_chained && index == 0 { sums[sums.len() - 1] } else { sum };
            head.push(Statement::Assign(Place::of(sum), self.read(before).with(Add, product)));
        }
        if has_barriers {
            head.insert(0, Statement::Barrier);
            head.push(Statement::Barrier);
        }
        let mut block = vec![Statement::Loop(Box::new(Loop { head, ..self.count_up(step, int(depth)) }))];
        block.extend(sums.into_iter().map(|sum| self.observe(self.read(sum))));
        block
    }

    /// Like one row of a matrix product, in elements of an output that the work-item has to itself.
    pub(super) fn nest(&mut self) -> Block {
        let ty = self.random.pick(&[FLOAT, FLOAT, UINT]);
        let (columns, depth) = (self.random.between(3, 36), self.random.between(20, 90));
        let [column, step] = [(); 2].map(|()| self.variable(Element::Plain(INT), None, Role::Reserved));
        let sum = self.variable(Element::Plain(ty), None, Role::Reserved);
        let (id, items) = self.linear_id(Query::GlobalId);
        let id = id.to(INT);
        // With the larger pitch, each work-item walks a row of its own.
        let pitch = self.random.pick(&[1, depth]);
        let [left, right] = [items * pitch + depth, depth * columns]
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
        let factor =
            Expression::load(ty, Place::at(left, id.clone().with_number(Mul, pitch).with(Add, self.read(step))));
        let other = Place::at(right, self.read(step).with_number(Mul, columns).with(Add, at.clone()));
        let next = self.read(sum).with(Add, factor.with(Mul, Expression::load(ty, other)));
        let steps = match self.random.below(4) {
            0 => self.argument(INT, depth as i128),
            // Rows of different lengths, which cannot be jammed.
            1 => at.clone().with_number(Mul, 7).with(Add, id.clone()).with_number(Rem, depth),
            _ => int(depth),
        };
        let inner = Loop { head: vec![Statement::Assign(Place::of(sum), next)], ..self.count_up(step, steps) };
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
