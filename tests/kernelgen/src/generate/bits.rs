//! The same bits as another type, and conversions of values that the new type cannot hold.

use super::{Generator, Role, Scope};
use crate::features::Feature;
use crate::tree::Binary::{Add, And, Mul, Right, Sub};
use crate::tree::{
    Block, Class, Comparison, DOUBLE, Element, Expression, FLOAT, INT, Layout, Operation, Place, Query, Rounding,
    Statement, Storage, Type, ULONG,
};

impl Generator {
    /// Replaces each NaN, whose payload is open, by zero.
    pub(super) fn without_nans(value: Expression) -> Expression {
        let zero = Expression::number(value.ty, 0);
        value.clone().compare(Comparison::Equal, value.clone()).select(value, zero)
    }

    /// A type of so many bytes, which are a power of two.
    fn type_of_size(&mut self, bytes: usize) -> Type {
        let mut types = vec![self.any_type(), self.any_type(), FLOAT, self.device.nearest(DOUBLE), ULONG];
        types.extend([8, 16, 32].map(|bits| Type::scalar(self.random.pick(&[Class::Signed, Class::Unsigned]), bits)));
        types.retain(|ty| (1..=16).contains(&(bytes / ty.component_bytes())));
        let ty = self.random.pick(&types);
        ty.with_lanes(bytes / ty.component_bytes())
    }

    /// A value of type `ty` that is all or part of the bits of another.
    pub(super) fn reinterpreted(&mut self, scope: &Scope, ty: Type, uniform: bool, depth: usize) -> Expression {
        let lanes = ty.lanes.next_power_of_two();
        let parts = self.random.pick(&[1, 1, 1, 2, 2, 4, 8]).min(16 / lanes);
        let from = self.type_of_size(parts * ty.bytes());
        let value = self.source_of_bits(scope, from, uniform, depth);
        self.part_of(value, ty)
    }

    /// For a float, mostly one that was computed just now, and so is in a register for floats.
    fn source_of_bits(&mut self, scope: &Scope, ty: Type, uniform: bool, depth: usize) -> Expression {
        let mut value = self.expression(scope, ty, uniform, depth);
        if !ty.is_float() {
            return value;
        }
        if self.random.percent(60) {
            value = value.with(self.random.pick(&[Add, Add, Sub, Mul]), self.expression(scope, ty, uniform, 0));
        }
        // Otherwise the evaluation turns the kernel down if a NaN comes by.
        let is_guarded = self.has(Feature::Denormals) || self.has(Feature::Long) || self.random.percent(25);
        if is_guarded { Self::without_nans(value) } else { value }
    }

    /// Takes as many bytes as `ty` has from a value that has at least that many.
    fn part_of(&mut self, value: Expression, ty: Type) -> Expression {
        let (bytes, lanes) = (value.ty.bytes(), value.ty.bytes() / ty.component_bytes());
        if lanes == ty.lanes {
            return value.reinterpret(ty);
        }
        if !ty.is_vector() && bytes <= 8 && self.random.percent(60) {
            let word = value.reinterpret(Type::scalar(Class::Unsigned, 8 * bytes as u32));
            let shift = self.random.pick(&[0, 1]) * self.random.below(lanes) * ty.bits as usize;
            return word.with_number(Right, shift).to(ty.with_class(Class::Unsigned)).reinterpret(ty);
        }
        let first = self.random.below(lanes - ty.lanes + 1);
        let picked = (first..first + ty.lanes).collect();
        Expression::new(ty, Operation::Swizzle(picked), [value.reinterpret(ty.with_lanes(lanes))])
    }

    /// Stores a part of a float's bits, in an integer or in some bytes of anything else.
    pub(super) fn narrow_store(&mut self, scope: &Scope) -> Option<Block> {
        let id = self.random.pick_any(&self.writable(scope))?;
        let uniform = matches!(self.roles[id], Role::Uniform);
        let (mut place, _) = self.element(scope, id, uniform);
        let mut ty = self.choose_field(scope, &mut place, uniform);
        let from = self.device.nearest(self.random.pick(&[FLOAT, DOUBLE, DOUBLE]));
        if ty.is_float() || ty.is_vector() || ty.bits >= from.bits {
            let bits = self.random.pick(&[8, 16, 32, 32]).min(ty.bits).min(from.bits / 2);
            let narrow = Type::scalar(self.random.pick(&[Class::Signed, Class::Unsigned]), bits);
            (place, ty) = (self.viewed_as(scope, place, ty, narrow, uniform)?, narrow);
        }
        let value = self.source_of_bits(scope, from, uniform, 0);
        Some(vec![Statement::Assign(place, self.part_of(value, ty))])
    }

    /// A place of type `ty` as one or several of another type. `run` elements from there on may be used.
    pub(super) fn cast_place(
        &mut self,
        scope: &Scope,
        (mut place, ty): (Place, Type),
        run: usize,
        uniform: bool,
    ) -> Option<(Place, Type)> {
        let (id, count) = (place.object, 1 << run.max(1).ilog2());
        if count == 1 || place.field.is_some() || ty.lanes * count > 16 {
            let bytes = (ty.bytes() >> self.random.pick(&[0, 0, 1, 2])).max(1);
            let view = self.type_of_size(bytes);
            return Some((self.viewed_as(scope, place, ty, view, uniform)?, view));
        }
        let storage = self.kernel.objects[id].storage;
        let is_private = matches!(storage, Storage::Private | Storage::Lent);
        if is_private && !self.device.is_gpu && ty.lanes != 3 && self.uses(Feature::MisalignedCasts, 80) {
            let class = self.random.pick(&[ty.class, ty.class, Class::Unsigned]);
            let view = ty.with_lanes(ty.lanes * count).with_class(class);
            return Some((self.viewed_as(scope, place, ty, view, uniform)?, view));
        }
        let keeps_to_its_own = !matches!(self.roles[id], Role::Owned { run, .. } if run % count != 0);
        if !keeps_to_its_own || storage == Storage::LocalArgument {
            return None;
        }
        let index = place.index.take()?;
        let mask = Expression::number(index.ty, -(count as i128));
        place.index = Some(index.with(And, mask));
        for id in [Some(id), place.instead.as_ref().map(|(_, other)| *other)].into_iter().flatten() {
            self.kernel.objects[id].is_aligned = true;
        }
        let view = self.type_of_size(ty.bytes() * count);
        Some((self.viewed_as(scope, place, ty, view, uniform)?, view))
    }

    /// Casts the address of a place of type `ty`. If `view` is smaller, the result is any one of its parts.
    fn viewed_as(&mut self, scope: &Scope, place: Place, ty: Type, view: Type, uniform: bool) -> Option<Place> {
        let (id, object) = (place.object, &self.kernel.objects[place.object]);
        let alignment = match object.element {
            Element::Struct(of) if matches!(self.kernel.structs[of].layout, Layout::Packed(_)) => 1,
            _ => usize::MAX,
        };
        if ty.lanes == 3 || object.storage == Storage::Argument || view.bytes() > alignment {
            return None;
        }
        let pointer = Expression::address_of(object.storage.space(), place);
        let index = match ty.bytes() / view.bytes() {
            0 | 1 => Expression::number(INT, 0),
            parts if self.random.percent(60) => Expression::number(INT, self.random.below(parts) as i128),
            parts => self.index(scope, parts, uniform),
        };
        Some(Place::through(id, pointer, Element::Plain(view), index))
    }

    /// Arithmetic that an optimizer may do or drop, where the processor would have flushed a denormal.
    pub(super) fn foldable_arithmetic(&mut self, scope: &Scope) -> Block {
        let floats: Vec<_> = self.types.iter().copied().filter(|ty| ty.is_float()).chain([FLOAT]).collect();
        let (ty, depth) = (self.random.pick(&floats), self.random.below(2));
        let value = match self.random.below(3) {
            0 => self.expression(scope, ty, false, depth),
            1 => Expression::new(ty, Operation::Constant(self.near_the_least_normal(ty)), []),
            _ => {
                let (id, items) = self.linear_id(Query::GlobalId);
                let input = self.add(Storage::Global, Element::Plain(ty), Some(items), Role::Input);
                Expression::load(ty, Place::at(input, id))
            }
        };
        let (operator, number) = self.random.pick(&[(Mul, 1), (Mul, 1), (Mul, -1), (Mul, 2), (Add, 0), (Sub, 0)]);
        // Only the full version knows the value of an integer argument.
        let operand =
            if self.random.percent(50) { self.argument(INT, number) } else { Expression::number(INT, number) };
        let result = match self.random.below(5) {
            0 => value.compare(Comparison::Greater, Expression::number(ty, 0)),
            1 => value.to(self.device.nearest(DOUBLE).with_lanes(ty.lanes)).to(ty),
            _ => value.with(operator, self.adapt(operand, ty)),
        };
        vec![self.observe(result)]
    }

    /// Converts between types of as many components, in any way that the language has.
    pub(super) fn convert(&mut self, value: Expression, ty: Type) -> Expression {
        if value.ty == ty || !self.uses(Feature::Conversions, if value.ty.is_float() { 85 } else { 25 }) {
            return value.to(ty);
        }
        if !ty.is_vector() && self.random.percent(45) {
            return Expression::new(ty, Operation::Cast, [value]);
        }
        let modes = [Rounding::Nearest, Rounding::ToZero, Rounding::Up, Rounding::Down];
        let rounding = self.random.percent(55).then(|| self.random.pick(&modes));
        let saturates = !ty.is_float() && self.random.percent(35);
        Expression::new(ty, Operation::ConvertWith { saturates, rounding }, [value])
    }

    /// A value of type `ty` that comes from a float, by way of any integer type.
    pub(super) fn converted_float(&mut self, scope: &Scope, ty: Type, uniform: bool, depth: usize) -> Expression {
        let floats: Vec<_> = self.types.iter().copied().filter(|ty| ty.is_float()).chain([FLOAT]).collect();
        let from = self.random.pick(&floats).with_lanes(ty.lanes);
        // An optimizer converts a constant by itself.
        let mut value = if self.random.percent(12) {
            Expression::new(from, Operation::Constant(self.near_an_integer_limit(from)), [])
        } else {
            self.expression(scope, from, uniform, depth)
        };
        if self.random.percent(30) {
            let factor = from.round(self.random.pick(&[-3.5, 40.25, 3e4, 1e9, 1e18]));
            value = value.with(Mul, Expression::new(from, Operation::Constant(factor), []));
        }
        let (class, bits) = (self.random.pick(&[Class::Signed, Class::Unsigned]), self.random.pick(&[8, 16, 32, 64]));
        let integer = self.convert(value, Type { class, bits, ..ty });
        self.convert(integer, ty)
    }
}
