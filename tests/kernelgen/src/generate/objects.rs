//! Chooses a kernel's arguments, arrays and variables.

use super::{Generator, Role, Scope};
use crate::features::Feature;
use crate::tree::{
    Binary, Block, Data, Element, Expression, INT, Object, Part, Place, Query, Statement, Storage, Type, ULONG,
};

/// Of a struct that is passed by value.
const LARGEST_ARGUMENT: usize = 256;

impl Generator {
    pub(super) fn add(&mut self, storage: Storage, element: Element, length: Option<usize>, role: Role) -> usize {
        let count = length.unwrap_or(1);
        let data = match (storage, &role) {
            (Storage::Local | Storage::LocalArgument | Storage::Lent | Storage::Private, _) => Data::default(),
            (_, Role::Reserved) => Data { bytes: vec![0; count * self.kernel.size_of(element)], links: Vec::new() },
            _ => self.any_data(element, count),
        };
        self.kernel.objects.push(Object { storage, element, length, is_aligned: false, within: None, data });
        self.roles.push(role);
        self.roles.len() - 1
    }

    /// An object of zeros that one construct keeps to itself.
    pub(super) fn add_reserved(&mut self, storage: Storage, element: Element, length: Option<usize>) -> usize {
        self.add(storage, element, length, Role::Reserved)
    }

    /// Reads a new argument that has this value. In a vector it stays unknown even to the full version.
    pub(super) fn argument(&mut self, ty: Type, number: i128) -> Expression {
        let lanes = self.random.pick(&[1, 1, 2]);
        let id = self.add_reserved(Storage::Argument, Element::Plain(ty.with_lanes(lanes)), None);
        self.kernel.objects[id].data.bytes = ty.encode(number).to_le_bytes()[..ty.bytes()].repeat(lanes);
        Expression::load(ty, Place { part: if lanes == 1 { Part::Whole } else { Part::Component(0) }, ..Place::of(id) })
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
        self.define_structs();
        self.digests = self.output(Element::Plain(ULONG), 1);
        for _ in 0..self.random.between(1, 3) {
            let storage = self.random.pick(&[Storage::Global, Storage::Global, Storage::Constant]);
            let element = self.any_element();
            let length = self.random.pick(&[37, 256, 700, 1024]).min(16_384 / self.kernel.size_of(element));
            for _ in 0..self.random.pick(&[1, 1, 2]) {
                self.add(storage, element, Some(length), Role::Input);
            }
        }
        let (element, plain) = (self.any_element(), Element::Plain(self.any_type()));
        let element = if self.kernel.size_of(element) <= LARGEST_ARGUMENT { element } else { plain };
        for element in [Element::Plain(INT), element] {
            self.add(Storage::Argument, element, None, Role::Input);
        }
        let runs: &[usize] = if self.has(Feature::Large) { &[1, 1, 2] } else { &[1, 1, 1, 2, 3, 4, 5, 8] };
        for _ in 0..self.random.between(1, 2) {
            let (element, run) = (self.any_element(), self.random.pick(runs));
            self.output(element, run);
        }
        if self.has(Feature::PackedStructs) {
            let run = self.random.pick(runs);
            self.output(Element::Struct(0), run);
        }
        for _ in 0..usize::from(self.has(Feature::Barriers)) * self.random.between(1, 2) {
            self.group_array();
        }
        self.declare_tallies();
        if self.has(Feature::PrivateArrays) && self.has(Feature::Calls) {
            let (element, length) = (self.any_element(), self.random.between(1, 9));
            self.add(Storage::Lent, element, Some(length), Role::Varying);
        }
        (0..self.roles.len()).filter(|&id| id != self.digests && !matches!(self.roles[id], Role::Reserved)).collect()
    }

    fn output(&mut self, element: Element, run: usize) -> usize {
        let (id, items) = self.linear_id(Query::GlobalId);
        let (slot, slots) = self.permuted(id, items);
        let first = if run == 1 { slot } else { slot.with_number(Binary::Mul, run) };
        self.add(Storage::Global, element, Some(slots * run), Role::Owned { first, run, window: None })
    }

    fn group_array(&mut self) {
        let storage = self.random.pick(&[Storage::Local, Storage::Local, Storage::LocalArgument, Storage::Global]);
        let element = self.any_element();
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

    /// Declares the variables of the current function, and gives the statements that set them.
    pub(super) fn declare_variables(&mut self, scope: &mut Scope) -> Block {
        self.digest = self.variable(Element::Plain(ULONG), None, Role::Varying);
        let mut block = Vec::new();
        for count in 0..self.random.between(2, if self.has(Feature::Large) { 2 } else { 5 }) {
            let (ty, uniform) = (self.any_type(), count > 0 && self.random.percent(30));
            let value = self.expression(scope, ty, uniform, 1);
            let id = self.variable(Element::Plain(ty), None, if uniform { Role::Uniform } else { Role::Varying });
            block.push(Statement::Assign(Place::of(id), value));
            scope.visible.push(id);
        }
        for index in (0..self.plain_structs).flat_map(|index| [index; 2]) {
            scope.visible.push(self.variable(Element::Struct(index), None, Role::Varying));
        }
        if self.has(Feature::PrivateArrays) {
            // LLVM leaves the loops over the longest to the vectorizer's own unrolling.
            let (element, length) = (self.any_element(), self.random.pick(&[2, 3, 4, 5, 8, 8, 13, 24, 40]));
            for _ in 0..self.random.between(1, 2) {
                let id = self.variable(element, Some(length), Role::Varying);
                block.push(self.for_each_element(scope, id, |this, scope, place, ty| {
                    Statement::Assign(place, this.expression(scope, ty, false, 1))
                }));
                scope.visible.push(id);
            }
        }
        while self.uses(Feature::Addresses, 50) {
            block.extend(self.hold_pointer(scope));
        }
        block
    }
}
