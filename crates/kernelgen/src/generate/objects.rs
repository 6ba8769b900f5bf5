//! Chooses a kernel's types, arguments, arrays and variables.

use super::{Generator, Role, Scope};
use crate::random::Random;
use crate::tree::{
    Atomic, Binary, Block, Class, Element, Expression, Field, INT, Object, Place, Query, Statement, Storage, Type,
    UINT, ULONG, Value,
};
use crate::types::LONG;

pub fn choose_types(random: &mut Random) -> Vec<Type> {
    let mut types = vec![INT, UINT];
    let vectors = random.percent(40);
    for _ in 0..random.below(5) {
        let class = random.pick(&[Class::Signed, Class::Unsigned, Class::Float]);
        let bits = random.pick(if class == Class::Float { &[16, 32, 32, 64] } else { &[8, 16, 32, 64] });
        let lanes = if vectors { random.pick(&[1, 1, 2, 2, 3, 3, 4, 4, 4, 4, 8, 16]) } else { 1 };
        types.push(Type { class, bits, lanes });
    }
    types
}

impl Generator {
    pub(super) fn any_type(&mut self) -> Type {
        self.random.pick(&self.types)
    }

    fn any_element(&mut self) -> Element {
        let structs = self.kernel.structs.len();
        if structs > 0 && self.random.percent(40) {
            Element::Struct(self.random.below(structs))
        } else {
            Element::Plain(self.any_type())
        }
    }

    /// The bits of a finite value: mostly small, and sometimes at the edge of the type.
    pub(super) fn any_bits(&mut self, ty: Type) -> u64 {
        let small = self.random.below(24) as i128 - 4;
        match self.random.below(10) {
            0..3 if ty.is_float() => ty.round((self.random.below(200_001) as f64 - 100_000.0) / 977.0),
            _ if ty.is_float() => ty.round(small as f64 / 4.0),
            0 | 1 => ty.wrap(self.random.bits().into()),
            2 => ty.wrap(ty.most() - 8 + small),
            _ => ty.wrap(small),
        }
    }

    fn any_data(&mut self, ty: Type, length: usize) -> Vec<Value> {
        // Runs of equal values make whole gangs agree on a branch.
        let change = self.random.pick(&[100, 100, 30, 4]);
        let mut value = [0; 16];
        let mut next = |index| {
            if index == 0 || self.random.percent(change) {
                value[..ty.lanes].fill_with(|| self.any_bits(ty));
            }
            value
        };
        (0..length).map(&mut next).collect()
    }

    fn add(&mut self, storage: Storage, element: Element, length: Option<usize>, role: Role) -> usize {
        let data = match (storage, element) {
            (Storage::Argument | Storage::Global | Storage::Constant, Element::Plain(ty)) => {
                self.any_data(ty, length.unwrap_or(1))
            }
            _ => Vec::new(),
        };
        self.kernel.objects.push(Object { storage, element, length, data });
        self.roles.push(role);
        self.roles.len() - 1
    }

    pub(super) fn parameter(&mut self, ty: Type) -> usize {
        self.add(Storage::Private, Element::Plain(ty), None, Role::Varying)
    }

    pub(super) fn variable(&mut self, element: Element, length: Option<usize>, role: Role) -> usize {
        let id = self.add(Storage::Private, element, length, role);
        self.function.variables.push(id);
        id
    }

    /// Declares all that every function can reach.
    pub(super) fn shared_objects(&mut self) -> Vec<usize> {
        for _ in 0..usize::from(self.features.structs) * self.random.between(1, 2) {
            let fields = (0..self.random.between(1, 4)).map(|_| self.field()).collect();
            self.kernel.structs.push(fields);
        }
        self.digests = self.output(ULONG, 1);
        for _ in 0..self.random.between(1, 3) {
            let (storage, ty) =
                (self.random.pick(&[Storage::Global, Storage::Global, Storage::Constant]), self.any_type());
            let length = self.random.pick(&[37, 256, 700, 1024]).min(16_384 / ty.bytes());
            for _ in 0..self.random.pick(&[1, 1, 2]) {
                self.add(storage, Element::Plain(ty), Some(length), Role::Input);
            }
        }
        for ty in [INT, self.any_type()] {
            self.add(Storage::Argument, Element::Plain(ty), None, Role::Input);
        }
        for _ in 0..self.random.between(1, 2) {
            let (ty, run) = (self.any_type(), self.random.pick(&[1, 1, 1, 2, 3, 4, 5, 8]));
            self.output(ty, run);
        }
        for _ in 0..usize::from(self.features.barriers) * self.random.between(1, 2) {
            self.group_array();
        }
        for _ in 0..usize::from(self.features.atomics) * self.random.between(1, 2) {
            self.tally();
        }
        if self.features.private_arrays && self.features.calls {
            let (element, length) = (self.any_element(), self.random.between(1, 9));
            self.add(Storage::Lent, element, Some(length), Role::Varying);
        }
        (0..self.roles.len()).filter(|&id| id != self.digests).collect()
    }

    fn field(&mut self) -> Field {
        Field { ty: self.any_type(), length: self.random.percent(25).then(|| self.random.between(1, 4)) }
    }

    fn output(&mut self, ty: Type, run: usize) -> usize {
        let (id, items) = self.linear_id(Query::GlobalId);
        let (slot, slots) = self.permuted(id, items);
        let first = if run == 1 { slot } else { slot.with_number(Binary::Mul, run) };
        self.add(Storage::Global, Element::Plain(ty), Some(slots * run), Role::Owned { first, run, window: None })
    }

    fn group_array(&mut self) {
        let storage = self.random.pick(&[Storage::Local, Storage::Local, Storage::LocalArgument, Storage::Global]);
        let element = if storage == Storage::Local { self.any_element() } else { Element::Plain(self.any_type()) };
        let (id, items) = self.linear_id(Query::LocalId);
        let (slot, slots) = self.permuted(id, items);
        let (ty, run) = (slot.ty, self.random.pick(&[1, 1, 1, 2, 3]));
        let (mut first, size) = (slot.with_number(Binary::Mul, run), slots * run);
        let (mut start, mut length) = (Expression::number(ty, 0), size);
        if storage == Storage::Global {
            let (group, groups) = self.linear_id(Query::GroupId);
            (start, length) = (group.to(ty).with_number(Binary::Mul, size), size * groups);
            first = start.clone().with(Binary::Add, first);
        }
        self.add(storage, element, Some(length), Role::Owned { first, run, window: Some((start, size)) });
    }

    fn tally(&mut self) {
        use Atomic::*;
        let storage = if self.features.barriers && self.random.percent(50) { Storage::Local } else { Storage::Global };
        let operation = self.random.pick(&[Add, Add, Add, Sub, Min, Max, And, Or, Xor, AddBySwapping]);
        let (ty, length) = (self.random.pick(&[INT, UINT, UINT, LONG, ULONG]), self.random.pick(&[1, 2, 7, 16, 64]));
        self.add(storage, Element::Plain(ty), Some(length), Role::Tally(operation));
    }

    /// Declares the variables of the current function, and gives the statements that set them.
    pub(super) fn declare_variables(&mut self, scope: &mut Scope) -> Block {
        self.digest = self.variable(Element::Plain(ULONG), None, Role::Varying);
        let mut block = Vec::new();
        for count in 0..self.random.between(2, 5) {
            let (ty, uniform) = (self.any_type(), count > 0 && self.random.percent(30));
            let value = self.expression(scope, ty, uniform, 1);
            let id = self.variable(Element::Plain(ty), None, if uniform { Role::Uniform } else { Role::Varying });
            block.push(Statement::Assign(Place::of(id), value));
            scope.visible.push(id);
        }
        for index in (0..self.kernel.structs.len()).flat_map(|index| [index; 2]) {
            scope.visible.push(self.variable(Element::Struct(index), None, Role::Varying));
        }
        if self.features.private_arrays {
            let (element, length) = (self.any_element(), self.random.pick(&[2, 3, 4, 5, 8, 13]));
            for _ in 0..self.random.between(1, 2) {
                let id = self.variable(element, Some(length), Role::Varying);
                block.push(self.for_each_element(scope, id, |this, scope, place, ty| {
                    Statement::Assign(place, this.expression(scope, ty, false, 1))
                }));
                scope.visible.push(id);
            }
        }
        block
    }
}
