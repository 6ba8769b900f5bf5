//! Indices in the shapes that real kernels use, and the places that they name.

use super::{Generator, Role, Scope};
use crate::features::Feature;
use crate::tree::Binary::{Add, And, Div, Mul, Rem, Sub, Xor};
use crate::tree::{
    Builtin, Class, Comparison, Element, Expression, INT, LONG, Object, Operation, Part, Place, Query, Storage, Type,
    UINT, ULONG,
};

/// A number that is not negative, and a number above all its values.
pub type Bounded = (Expression, usize);

impl Generator {
    fn index_type(&mut self) -> Type {
        self.random.pick(&[INT, INT, INT, UINT, UINT, ULONG, LONG])
    }

    /// A global id from zero, a local id or a group id.
    fn id(&mut self, query: Query, axis: usize, ty: Type) -> Bounded {
        let range = self.kernel.range;
        let id = Expression::query(query, axis);
        match query {
            Query::GlobalId if range.offset[axis] == 0 => (id.to(ty), range.global[axis]),
            Query::GlobalId => {
                let offset = Expression::query(Query::Offset, axis);
                let late = self.random.percent(50);
                let id = if late { id.with(Sub, offset).to(ty) } else { id.to(ty).wrapping(Sub, offset.to(ty)) };
                (id, range.global[axis])
            }
            Query::LocalId => (id.to(ty), range.local[axis]),
            _ => (id.to(ty), range.groups()[axis]),
        }
    }

    /// A different number for each work-item of the launch, each work-item of a group, or each group.
    pub(super) fn linear_id(&mut self, query: Query) -> Bounded {
        let ty = self.index_type();
        let mut axes: Vec<_> = (0..self.kernel.range.dimensions).collect();
        let transposed = self.random.percent(15);
        if !transposed {
            axes.reverse();
        }
        let ids = axes.into_iter().map(|axis| self.id(query, axis, ty));
        let join = |(outer, rows): Bounded, (inner, side): Bounded| {
            (outer.with_number(Mul, side).with(Add, inner), rows * side)
        };
        let (id, end) = ids.reduce(join).expect("a launch has a dimension");
        match query {
            Query::GlobalId if self.random.percent(15) => (Expression::query(Query::GlobalLinearId, 0).to(ty), end),
            Query::LocalId if self.random.percent(15) => (Expression::query(Query::LocalLinearId, 0).to(ty), end),
            _ => (id, end),
        }
    }

    /// Maps different numbers to different numbers.
    pub(super) fn permuted(&mut self, id: Expression, end: usize) -> Bounded {
        let step = self.random.between(1, 7);
        match self.random.below(10) {
            0 => (Expression::number(id.ty, end as i128 - 1).with(Sub, id), end),
            1 => (id.with_number(Xor, step), end.next_multiple_of(8)),
            2 => (id.with_number(Add, step).with_number(Rem, end), end),
            3 => (id.with_number(Add, step), end + step),
            _ => (id, end),
        }
    }

    fn term(&mut self, scope: &Scope, ty: Type, uniform: bool) -> Bounded {
        let counters = scope.visible.iter().filter_map(|&id| match self.roles[id] {
            Role::Counter { uniform: same, most } if same || !uniform => Some((id, most)),
            _ => None,
        });
        let counters: Vec<_> = counters.collect();
        let (axis, groups) = (self.random.below(self.kernel.range.dimensions), self.has(Feature::Groups));
        match (self.random.below(10), self.random.pick_any(&counters)) {
            (0..4, Some((id, most))) => (self.read(id).to(ty), most + 1),
            (4, _) => (self.expression(scope, UINT, true, 0).with_number(And, 7).to(ty), 8),
            (5, _) if groups => self.id(Query::GroupId, axis, ty),
            _ if uniform => (Expression::number(ty, axis as i128 + 1), 4),
            (0 | 6, _) if groups => self.id(Query::LocalId, axis, ty),
            (1 | 7, _) => self.id(Query::GlobalId, axis, ty),
            (8, _) => {
                let (id, end) = self.linear_id(Query::GlobalId);
                (id.to(ty), end)
            }
            _ => self.id(Query::GlobalId, 0, ty),
        }
    }

    /// A sum of ids and counters, with strides.
    pub(super) fn affine(&mut self, scope: &Scope, uniform: bool) -> Bounded {
        let ty = self.index_type();
        let (mut sum, mut end) = self.term(scope, ty, uniform);
        if self.random.percent(35) {
            let stride = self.random.pick(&[2, 2, 3, 4, 5, 8, 16]);
            (sum, end) = (sum.with_number(Mul, stride), (end - 1) * stride + 1);
        }
        if self.random.percent(50) {
            let uniform = uniform || self.random.percent(60);
            let (term, term_end) = self.term(scope, ty, uniform);
            (sum, end) = (sum.with(Add, term), end + term_end - 1);
        }
        (sum, end)
    }

    /// A number from zero to below `length`.
    pub(super) fn index(&mut self, scope: &Scope, length: usize, uniform: bool) -> Expression {
        let uniform = uniform || self.random.percent(12);
        let (index, end) = self.affine(scope, uniform);
        let (ty, shift) = (index.ty, self.random.between(1, 9));
        let number = |ty, number: usize| Expression::number(ty, number as i128);
        let mask = (1 << length.ilog2()) - 1;
        match self.random.below(16) {
            0 => number(INT, self.random.below(length)),
            1 | 2 => self.expression(scope, UINT, uniform, 0).with_number(Rem, length),
            3 => {
                let operands = [index.to(INT).with_number(Sub, shift), number(INT, 0), number(INT, length - 1)];
                Expression::new(INT, Operation::Builtin(Builtin::Clamp), operands)
            }
            4 => Expression::new(ty, Operation::Builtin(Builtin::Min), [index, number(ty, length - 1)]),
            5 => index.with_number(Xor, shift).with_number(And, mask),
            6 => index.to(UINT).with_number(Sub, shift).with_number(Rem, length),
            7 if length >= 256 => index.with_number(Add, 240 + shift).to(Type::scalar(Class::Unsigned, 8)),
            8 if length >= 256 => {
                index.with_number(Add, 115).to(Type::scalar(Class::Signed, 8)).to(INT).with_number(Add, 128)
            }
            9 if end <= length => index.with_number(Div, shift),
            10 | 11 if end <= length => number(ty, length - 1).with(Sub, index),
            _ if end <= length => index,
            7..12 => index.with_number(And, mask),
            _ => index.with_number(Rem, length),
        }
    }

    pub(super) fn read(&self, variable: usize) -> Expression {
        Expression::load(self.kernel.objects[variable].plain_type(), Place::of(variable))
    }

    /// A load whose index is out of bounds for the work-items that skip it.
    pub(super) fn guarded_load(&mut self, scope: &Scope) -> Option<Expression> {
        let is_array =
            |id: usize| matches!(self.kernel.objects[id], Object { length: Some(_), element: Element::Plain(_), .. });
        let inputs = scope.visible.iter().copied().filter(|&id| matches!(self.roles[id], Role::Input) && is_array(id));
        let id = self.random.pick_any(&inputs.collect::<Vec<_>>())?;
        let (ty, length) = (self.kernel.objects[id].plain_type(), self.kernel.objects[id].length?);
        let index = self.affine(scope, false).0.to(UINT).with_number(Mul, self.random.pick(&[1, 1, 1, 9, 1 << 28]));
        let index = index.with_number(Sub, self.random.below(20));
        let inside = index.clone().compare_number(Comparison::Less, self.random.between(1, length));
        Some(inside.select(Expression::load(ty, Place::at(id, index)), Expression::number(ty, 1)))
    }

    pub(super) fn readable(&self, scope: &Scope, id: usize, uniform: bool) -> bool {
        match self.roles[id] {
            Role::Uniform | Role::Input => true,
            Role::Counter { uniform: same, .. } => same || !uniform,
            Role::Varying => !uniform,
            Role::Owned { .. } => !uniform || scope.published.contains(&id),
            Role::Tally(_) | Role::Guarded(..) | Role::Reserved => scope.published.contains(&id),
        }
    }

    /// The elements of an array that a work-item may use: the first, unless that is the array's, and how many.
    pub(super) fn usable(&self, scope: &Scope, id: usize) -> (Option<Expression>, usize) {
        match self.roles[id].clone() {
            Role::Owned { window: Some((start, size)), .. } if scope.published.contains(&id) => (Some(start), size),
            Role::Owned { first, run, .. } => (Some(first), run),
            _ => (None, self.kernel.objects[id].length.unwrap_or(1)),
        }
    }

    /// An element of an array that a work-item may use, or a whole variable; and how many may be used from there on.
    pub(super) fn element(&mut self, scope: &Scope, id: usize, uniform: bool) -> (Place, usize) {
        let Object { element, length: Some(_), .. } = self.kernel.objects[id] else { return (Place::of(id), 0) };
        if let Some(cursor) = self.route_to(&scope.cursors, id).filter(|_| !uniform && self.random.percent(60)) {
            return (Place::through(id, cursor, element, Expression::number(INT, 0)), 1);
        }
        let (first, length) = self.usable(scope, id);
        let runs: &[usize] =
            if self.has(Feature::Casts) { &[1, 1, 2, 3, 4, 4, 8] } else { &[1, 1, 1, 1, 1, 1, 2, 3, 4] };
        let run = self.random.pick(runs).min(length);
        let run = if run > 4 { 1 << run.ilog2() } else { run };
        let index = match first {
            Some(first) if length == run => first,
            Some(first) => {
                let within = self.index(scope, length + 1 - run, uniform).to(first.ty);
                first.with(Add, within)
            }
            None => self.index(scope, length + 1 - run, uniform),
        };
        let mut place = Place::at(id, index);
        if let Some(route) = self.route_to(&scope.routes, id).filter(|_| self.random.percent(45)) {
            place.through = Some((route, element));
        } else if scope.visible.contains(&(id + 1)) && self.are_twins(id, id + 1) && self.random.percent(30) {
            place.instead = Some((self.comparison_of_ids(scope, uniform), id + 1));
        }
        (place, run)
    }

    fn are_twins(&self, first: usize, second: usize) -> bool {
        let traits = |id: usize| {
            let object = &self.kernel.objects[id];
            matches!(self.roles[id], Role::Input | Role::Varying).then_some((
                object.storage,
                object.element,
                object.length,
            ))
        };
        traits(first).is_some() && traits(first) == traits(second)
    }

    /// A scalar or vector within the object `id`.
    pub(super) fn place(&mut self, scope: &Scope, id: usize, uniform: bool) -> (Place, Type) {
        let (mut place, run) = self.element(scope, id, uniform);
        let ty = self.choose_field(scope, &mut place, uniform);
        if self.uses(Feature::Casts, if run > 1 { 50 } else { 20 })
            && let Some(cast) = self.cast_place(scope, (place.clone(), ty), run, uniform)
        {
            return cast;
        }
        if ty.is_vector() && self.random.percent(25) {
            place.part = Part::Component(self.random.below(ty.lanes));
            return (place, ty.component());
        }
        let is_constant = self.kernel.objects[id].storage == Storage::Constant;
        if run > 1 && !ty.is_vector() && place.field.is_none() && !is_constant && self.random.percent(50) {
            place.part = Part::Run(run);
            return (place, ty.with_lanes(run));
        }
        (place, ty)
    }

    pub(super) fn choose_field(&mut self, scope: &Scope, place: &mut Place, uniform: bool) -> Type {
        match self.kernel.objects[place.object].element {
            Element::Plain(ty) => ty,
            Element::Struct(of) => {
                let chosen = self.random.below(self.kernel.structs[of].fields.len());
                let field = self.kernel.structs[of].fields[chosen];
                place.field = Some(chosen);
                place.field_index = field.length.map(|length| self.index(scope, length, uniform));
                field.ty
            }
        }
    }
}
