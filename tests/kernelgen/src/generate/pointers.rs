//! Other ways to an array than its name: aliased arguments, addresses in integers and in memory, and pointers that a
//! loop steps.

use super::{Generator, Role, Route, Scope};
use crate::features::Feature;
use crate::tree::Binary::{Add, Mul, Rem};
use crate::tree::Comparison::{AtLeast, Greater, Less, Unequal};
use crate::tree::{
    BUFFER_ALIGNMENT, Block, Data, Element, Expression, FLOAT, Field, INT, Jump, LONG, Layout, Link, Loop, Object,
    Operation, Place, Query, Space, Statement, Storage, Struct, Type, UCHAR, ULONG,
};

const MOST_ROUNDS: usize = 6;

fn int(number: usize) -> Expression {
    Expression::number(INT, number as i128)
}

/// Goes back to the start of an array from its element `bias`.
fn step_back(pointer: Expression, element: Element, bias: usize) -> Expression {
    if bias == 0 { pointer } else { pointer.step(element, Expression::number(INT, -(bias as i128))) }.as_pointer()
}

impl Generator {
    pub(super) fn address_of(&self, place: Place) -> Expression {
        Expression::address_of(self.kernel.objects[place.object].storage.space(), place)
    }

    pub(super) fn route_to(&mut self, routes: &[Route], id: usize) -> Option<Expression> {
        let routes: Vec<_> = routes.iter().filter(|route| route.target == id).collect();
        self.random.pick_any(&routes).map(|route| route.pointer.clone())
    }

    /// A pointer to the first element of an array, in the array's own address space.
    fn start_of(&mut self, scope: &Scope, id: usize) -> Expression {
        let named = self.address_of(Place::at(id, int(0)));
        self.route_to(&scope.routes, id).filter(|_| self.random.percent(50)).map_or(named.clone(), |it| it.to(named.ty))
    }

    /// The pointer in any form that can hold it.
    fn disguised(&mut self, mut pointer: Expression) -> Expression {
        if pointer.space() != Space::Constant && self.random.percent(20) {
            pointer = pointer.to(Space::Generic.pointer());
        }
        let address = pointer.space().address();
        if self.uses(Feature::Addresses, 40) { pointer.to(address) } else { pointer }
    }

    /// Adds arguments that lead into buffers which are arguments already.
    pub(super) fn routes_from_the_host(&mut self, scope: &Scope) -> Vec<Route> {
        let mut routes = Vec::new();
        for &target in &scope.visible {
            if self.kernel.objects[target].storage != Storage::Global {
                continue;
            }
            let percent = if matches!(self.roles[target], Role::Input) { 20 } else { 75 };
            let pointer = if self.uses(Feature::Aliases, percent) {
                self.alias(target)
            } else if self.device.has_svm && self.uses(Feature::Addresses, percent) {
                self.address_from_the_host(target)
            } else {
                continue;
            };
            routes.push(Route { target, pointer, is_shared: true });
        }
        routes
    }

    /// The same buffer again, the whole of which it is a sub-buffer, or a sub-buffer that overlaps it.
    fn alias(&mut self, target: usize) -> Expression {
        let size = self.kernel.size_of_object(target);
        let alias = self.add_reserved(Storage::Global, Element::Plain(UCHAR), Some(size));
        if self.random.percent(40) {
            (self.kernel.objects[alias].within, self.kernel.objects[alias].data) = (Some((target, 0)), Data::default());
            return self.address_of(Place::at(alias, int(0)));
        }
        let (lead, gap) = (self.random.below(2) * BUFFER_ALIGNMENT, self.random.between(1, 3) * BUFFER_ALIGNMENT);
        let mut bytes = vec![0; lead + gap];
        bytes.append(&mut self.kernel.objects[target].data.bytes);
        let parent = if lead == 0 { alias } else { self.add_reserved(Storage::Parent, Element::Plain(UCHAR), None) };
        let objects = &mut self.kernel.objects;
        objects[target].within = Some((parent, lead + gap));
        objects[alias] =
            Object { length: Some(gap + size), within: Some((parent, lead)), data: Data::default(), ..objects[alias] };
        objects[parent] =
            Object { length: Some(bytes.len()), within: None, data: Data { bytes, links: vec![] }, ..objects[parent] };
        self.address_of(Place::at(alias, int(gap)))
    }

    /// In an integer argument, in a struct that is passed by value, or in a buffer.
    fn address_from_the_host(&mut self, target: usize) -> Expression {
        let (element, length) = (self.kernel.objects[target].element, self.kernel.objects[target].length.unwrap_or(1));
        let bias = self.random.pick(&[0, 0, 0, 1, length]);
        let storage = self.random.pick(&[Storage::Argument, Storage::Argument, Storage::Global, Storage::Constant]);
        let is_struct = self.random.percent(40);
        let is_integer = storage == Storage::Argument && !is_struct || self.random.percent(50);
        let ty = if is_integer { Space::Global.address() } else { Space::Global.pointer() };
        let (held, field, offset) = if is_struct { self.struct_with(ty) } else { (Element::Plain(ty), None, 0) };
        let length = (storage != Storage::Argument).then(|| self.random.between(1, 3));
        let holder = self.add_reserved(storage, held, length);
        let target = (target, bias * self.kernel.size_of(element));
        let link = |index| Link { at: index * self.kernel.size_of(held) + offset, target };
        self.kernel.objects[holder].data.links = (0..length.unwrap_or(1)).map(link).collect();
        let place = Place { index: length.map(|length| self.any_of_equals(length)), field, ..Place::of(holder) };
        step_back(Expression::load(ty, place), element, bias)
    }

    /// An index into equal elements.
    fn any_of_equals(&mut self, length: usize) -> Expression {
        if self.random.percent(50) {
            int(length - 1)
        } else {
            self.linear_id(Query::GlobalId).0.with_number(Rem, length)
        }
    }

    /// A new struct, the number of its field of type `ty`, and that field's offset.
    fn struct_with(&mut self, ty: Type) -> (Element, Option<usize>, usize) {
        let others = (0..self.random.below(3)).map(|_| self.random.pick(&[INT, FLOAT, UCHAR, ULONG]));
        let mut fields: Vec<_> = others.map(|ty| Field { ty, length: None }).collect();
        let (of, field) = (self.kernel.structs.len(), self.random.below(fields.len() + 1));
        fields.insert(field, Field { ty, length: None });
        let layout = if self.uses(Feature::PackedStructs, 50) { Layout::Packed(1) } else { Layout::Natural };
        self.kernel.structs.push(Struct { layout, fields });
        let (offset, _) = self.kernel.fields(of).nth(field).expect("it was just added");
        (Element::Struct(of), Some(field), offset)
    }

    fn arrays(&self, ids: impl IntoIterator<Item = usize>) -> Vec<usize> {
        ids.into_iter().filter(|&id| self.kernel.objects[id].length.is_some()).collect()
    }

    /// Stores the address of an array in a variable, a struct or an array, from where later statements may take it.
    pub(super) fn hold_pointer(&mut self, scope: &mut Scope) -> Block {
        let Some(target) = self.random.pick_any(&self.arrays(scope.visible.clone())) else { return Vec::new() };
        let (element, bias) = (self.kernel.objects[target].element, self.random.pick(&[0, 0, 1]));
        let start = self.start_of(scope, target);
        let mut pointer = self.disguised(start).step(element, int(bias));
        let storage = self.random.pick(&[Storage::Private, Storage::Private, Storage::Local, Storage::Global]);
        let storage =
            if storage == Storage::Local && !self.has(Feature::Barriers) { Storage::Private } else { storage };
        // An argument may lead to no other kind of pointer.
        if storage == Storage::Global && pointer.space() != Space::Global {
            let address = pointer.space().address();
            pointer = pointer.to(address);
        }
        let ty = pointer.ty;
        let (held, field, _) =
            if self.random.percent(35) { self.struct_with(ty) } else { (Element::Plain(ty), None, 0) };
        let (holder, written, read) = match storage {
            Storage::Private if self.random.percent(35) => {
                (self.variable(held, None, Role::Reserved), vec![None], None)
            }
            Storage::Private => {
                let holder = self.variable(held, Some(2), Role::Reserved);
                (holder, vec![Some(int(0)), Some(int(1))], Some(self.any_of_equals(2)))
            }
            _ => {
                let (id, items) =
                    self.linear_id(if storage == Storage::Local { Query::LocalId } else { Query::GlobalId });
                (self.add_reserved(storage, held, Some(items)), vec![Some(id.clone())], Some(id))
            }
        };
        let at = |index| Place { index, field, ..Place::of(holder) };
        let mut loaded = Expression::load(ty, at(read.clone()));
        if field.is_none() && self.random.percent(25) {
            // What was stored as a pointer is read as an integer, or the other way round.
            let other =
                if ty == loaded.space().pointer() { loaded.space().address() } else { loaded.space().pointer() };
            let place = Place::through(holder, self.address_of(at(read)), Element::Plain(other), int(0));
            loaded = Expression::load(other, place);
        }
        let is_shared = storage != Storage::Private;
        scope.routes.push(Route { target, pointer: step_back(loaded, element, bias), is_shared });
        written.into_iter().map(|index| Statement::Assign(at(index), pointer.clone())).collect()
    }

    /// Uses one element by two ways in turn, which a compiler that takes them for disjoint gets wrong.
    pub(super) fn interfere(&mut self, scope: &Scope) -> Option<Block> {
        let writable = self.writable(scope);
        let routes: Vec<_> = scope.routes.iter().filter(|route| writable.contains(&route.target)).collect();
        let Route { target, pointer, .. } = self.random.pick_any(&routes)?.clone();
        let by_name = Scope { routes: Vec::new(), cursors: Vec::new(), ..scope.clone() };
        let mut named = Place { instead: None, ..self.element(&by_name, target, false).0 };
        let ty = self.choose_field(scope, &mut named, false);
        let routed = Place { through: Some((pointer, self.kernel.objects[target].element)), ..named.clone() };
        let (first, second) = if self.random.percent(65) { (named, routed) } else { (routed, named) };
        let mut block = vec![if self.random.percent(65) {
            Statement::Assign(first.clone(), self.expression(&by_name, ty, false, 0))
        } else {
            self.observe(Expression::load(ty, first.clone()))
        }];
        block.push(Statement::Assign(second, self.expression(&by_name, ty, false, 1)));
        if self.random.percent(25) {
            block.extend(self.statement(&scope.nested(true)));
        }
        block.push(self.observe(Expression::load(ty, first)));
        Some(block)
    }

    /// A loop that steps a pointer over the elements of an array that the work-item may use, up to another pointer.
    pub(super) fn pointer_loop(&mut self, scope: &Scope) -> Option<Block> {
        let mut arrays = self.arrays(scope.visible.iter().copied().filter(|&id| self.readable(scope, id, false)));
        let is_far = self.uses(Feature::FarPointers, 60);
        let is_buffer = |storage| matches!(storage, Storage::Global | Storage::Constant);
        arrays.retain(|&id| !is_far || is_buffer(self.kernel.objects[id].storage));
        let target = self.random.pick_any(&arrays)?;
        let (element, storage) = (self.kernel.objects[target].element, self.kernel.objects[target].storage);
        let ((first, length), together) = (self.usable(scope, target), self.keeps_together(scope));
        let uniform = together || self.random.percent(20);
        let start = self.start_of(scope, target);
        let mut begin = self.disguised(start);
        if let Some(first) = first {
            begin = begin.step(element, first);
        }
        let at = |index| begin.clone().step(element, index);
        let (start, limit, comparison, stride) = if is_far || self.random.percent(50) {
            // The pointer ends up outside its array. Only a buffer has addresses below it on every device.
            let is_backward = is_buffer(storage) && self.random.percent(25);
            let near = length.div_ceil(self.random.between(1, MOST_ROUNDS));
            let stride = if is_far { self.far_stride(element) } else { near as i128 };
            let stride = self.stride(if is_backward { -stride } else { stride });
            let start = at(self.index(scope, length, uniform));
            if is_backward { (start, at(int(0)), AtLeast, stride) } else { (start, at(int(length)), Less, stride) }
        } else {
            let most = self.random.between(1, MOST_ROUNDS).min(length);
            let from = self.index(scope, length + 1 - most, uniform).to(INT);
            let count = if self.random.percent(50) { int(most) } else { self.index(scope, most + 1, uniform).to(INT) };
            (at(from.clone()), at(from.with(Add, count)), self.random.pick(&[Less, Unequal]), int(1))
        };
        let [counter, end] = [(); 2].map(|()| self.variable(Element::Plain(begin.ty), None, Role::Reserved));
        let condition = match comparison {
            Less if self.random.percent(20) => {
                let left = [self.read(end).as_pointer(), self.read(counter).as_pointer()];
                Expression::new(LONG, Operation::Distance(element), left).compare_number(Greater, 0)
            }
            _ => self.read(counter).compare(comparison, self.read(end)),
        };

        let mut inner = Scope { loops: scope.loops + 1, ..scope.nested(together) };
        inner.cursors.push(Route { target, pointer: self.read(counter).as_pointer(), is_shared: false });
        inner.allow(Jump::Break);
        inner.allow(Jump::Continue);
        let mut place = Place::through(target, self.read(counter).as_pointer(), element, int(0));
        let ty = self.choose_field(&inner, &mut place, false);
        let mut head = vec![self.observe(Expression::load(ty, place.clone()))];
        if self.writable(&inner).contains(&target) && self.random.percent(60) {
            head.push(Statement::Assign(place, self.expression(&inner, ty, false, 1)));
        }
        if self.random.percent(50) {
            head.extend(self.block(&inner));
        }
        let next = self.read(counter).step(element, stride);
        let repeated =
            Loop { counter, start, condition, next, tests_first: true, side_entry: None, head, tail: vec![] };
        Some(vec![Statement::Assign(Place::of(end), limit), Statement::Loop(Box::new(repeated))])
    }

    /// In elements. After one step, an offset in 32 bits would have wrapped round.
    fn far_stride(&mut self, element: Element) -> i128 {
        let bytes = self.random.pick(&[(1 << 31) - 8, 1 << 31, 3 << 30, (1 << 32) - 8, 1 << 32, 1 << 33, 1 << 34]);
        bytes / self.kernel.size_of(element) as i128 + self.random.pick(&[0, 0, 1])
    }

    /// As a constant, an argument, or a product that differs between work-items.
    fn stride(&mut self, elements: i128) -> Expression {
        let ty = if i32::try_from(elements).is_ok() && self.random.percent(50) { INT } else { LONG };
        let stride =
            if self.random.percent(50) { Expression::number(ty, elements) } else { self.argument(ty, elements) };
        if self.random.percent(80) {
            return stride;
        }
        let factor = Expression::query(Query::GlobalId, 0).with_number(Rem, 2).with_number(Add, 1);
        stride.to(LONG).with(Mul, factor.to(LONG))
    }
}
