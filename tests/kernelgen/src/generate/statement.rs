//! Random statements.

use std::mem;

use super::{Generator, Role, Scope};
use crate::features::Feature;
use crate::tree::Binary::{Add, And, Mul, Rem, Right, Sub, Xor};
use crate::tree::{
    Arm, Block, Class, Collective, Comparison, Element, Expression, Function, INT, Jump, Loop, Operation, Place, Query,
    Statement, Storage, Type, UINT, ULONG,
};

const DEEPEST: usize = 4;
const DEEPEST_LOOP: usize = 3;

impl Scope {
    pub(super) fn nested(&self, uniform: bool) -> Self {
        Self { converged: self.converged && uniform, depth: self.depth + 1, ..self.clone() }
    }

    pub(super) fn allow(&mut self, jump: Jump) {
        self.jumps.retain(|(known, _)| *known != jump);
        self.jumps.push((jump, self.converged));
    }
}

impl Generator {
    pub(super) fn block(&mut self, scope: &Scope) -> Block {
        let mut block = self.statement(scope);
        while self.statements_left > 0 && self.random.percent(55) {
            block.extend(self.statement(scope));
        }
        block
    }

    pub(super) fn statement(&mut self, scope: &Scope) -> Block {
        self.statements_left = self.statements_left.saturating_sub(1);
        let nests = scope.depth < DEEPEST && self.statements_left > 0;
        loop {
            let statement = match self.random.below(38) {
                0..7 => self.assignment(scope),
                7 => return self.replacement(scope).unwrap_or_default(),
                8 | 9 => {
                    let ty = self.any_type();
                    let value = self.expression(scope, ty, false, 1);
                    Some(self.observe(value))
                }
                10..14 if nests => Some(self.branch(scope)),
                14..18 if nests && scope.loops < DEEPEST_LOOP => Some(self.repetition(scope)),
                18 if nests => Some(self.switch(scope)),
                19 | 20 if nests && self.has(Feature::Gotos) => Some(self.labelled(scope)),
                21..24 if scope.depth > 0 || self.random.percent(20) => self.jump(scope),
                24 if self.has(Feature::Barriers) && scope.converged => Some(Statement::Barrier),
                25.. if scope.depth < DEEPEST => {
                    let feature = self.random.pick_any(&self.features.iter().collect::<Vec<_>>());
                    match feature.and_then(|feature| self.statement_for(feature, scope)) {
                        Some(block) => return block,
                        None => None,
                    }
                }
                _ => None,
            };
            if let Some(statement) = statement {
                return vec![statement];
            }
        }
    }

    /// A statement that belongs to the feature, if it has any and one fits here.
    pub(super) fn statement_for(&mut self, feature: Feature, scope: &Scope) -> Option<Block> {
        match feature {
            Feature::Barriers if scope.converged && self.random.percent(25) => Some(self.guarded_step(scope)),
            Feature::Barriers if scope.converged => Some(self.exchange(scope)),
            Feature::SubGroups if scope.converged && self.random.percent(25) => Some(self.uneven_rounds(scope)),
            Feature::SubGroups if scope.converged => Some(self.collective(scope)),
            Feature::Tiles if scope.converged && scope.loops < 2 => Some(self.tile(scope)),
            Feature::Waits if scope.converged && scope.loops == 0 => Some(self.handover(scope)),
            Feature::Nests if scope.loops == 0 && self.function.parameters.is_empty() => {
                let has_barriers = scope.converged && self.has(Feature::Barriers);
                Some(if self.random.percent(35) { self.many_sums(has_barriers) } else { self.nest() })
            }
            Feature::Calls => Some(self.call(scope)),
            Feature::Atomics | Feature::Counters => self.atomic(scope, false),
            Feature::FloatAtomics => self.atomic(scope, true),
            Feature::Locks => self.critical_section(scope),
            Feature::Structs => Some(vec![self.copy(scope)?]),
            Feature::PackedStructs => self.store_in_packed_struct(scope),
            Feature::Denormals => Some(self.foldable_arithmetic(scope)),
            // The kernel's own digest feeds no address, as that of a function may.
            Feature::Overflows if self.function.parameters.is_empty() => {
                let value = self.overflow(scope);
                Some(vec![self.observe(value)])
            }
            Feature::Bits => self.narrow_store(scope),
            Feature::Aliases | Feature::Addresses => self.interfere(scope),
            Feature::PointerLoops if scope.loops < DEEPEST_LOOP => self.pointer_loop(scope),
            _ => None,
        }
    }

    pub(super) fn writable(&self, scope: &Scope) -> Vec<usize> {
        let allowed = |id: &usize| match self.roles[*id] {
            Role::Varying => true,
            Role::Uniform => scope.converged,
            Role::Owned { .. } => !scope.published.contains(id),
            _ => false,
        };
        scope.visible.iter().copied().filter(allowed).collect()
    }

    fn assignment(&mut self, scope: &Scope) -> Option<Statement> {
        let id = self.random.pick_any(&self.writable(scope))?;
        Some(self.assign_to(scope, id))
    }

    /// Keeps a place's old value in a variable while it gets a new one, so that a load must stay before a store.
    fn replacement(&mut self, scope: &Scope) -> Option<Block> {
        let mut ids = self.writable(scope);
        ids.retain(|&id| !matches!(self.roles[id], Role::Uniform));
        let id = self.random.pick_any(&ids)?.min(self.random.pick(&ids));
        let (place, ty) = self.place(scope, id, false);
        let is_alike = |&id: &usize| {
            let object = &self.kernel.objects[id];
            (object.element, object.length) == (Element::Plain(ty), None) && id != place.object
        };
        let keeper = self.random.pick_any(&ids.into_iter().filter(is_alike).collect::<Vec<_>>());
        let old = keeper.unwrap_or_else(|| self.variable(Element::Plain(ty), None, Role::Varying));
        let keep = Statement::Assign(Place::of(old), Expression::load(ty, place.clone()));
        let mut block = vec![keep, Statement::Assign(place, self.expression(scope, ty, false, 0))];
        if scope.converged && self.uses(Feature::Barriers, 40) {
            block.push(Statement::Barrier);
        }
        // A variable of the function is observed at its end, after all branches have joined.
        if keeper.is_none() {
            block.push(self.observe(self.read(old)));
        }
        Some(block)
    }

    fn store_in_packed_struct(&mut self, scope: &Scope) -> Option<Block> {
        let mut ids = self.writable(scope);
        ids.retain(|&id| self.kernel.objects[id].element == Element::Struct(0));
        // Earlier objects are the buffers and local arrays, whose stores reach memory.
        let id = self.random.pick_any(&ids)?.min(self.random.pick(&ids));
        Some((0..self.random.between(1, 3)).map(|_| self.assign_to(scope, id)).collect())
    }

    fn assign_to(&mut self, scope: &Scope, id: usize) -> Statement {
        let uniform = matches!(self.roles[id], Role::Uniform);
        let (place, ty) = self.place(scope, id, uniform);
        // A uniform value that only some work-items assign is the classic trap for a vectorizer.
        let (uniform, depth) = (uniform || self.random.percent(15), self.random.below(3));
        let mut value = self.expression(scope, ty, uniform, depth);
        if self.random.percent(40) {
            let old = Expression::load(ty, place.clone());
            value = if ty.is_float() { old.with(Add, value) } else { old.wrapping(Add, value) };
        }
        Statement::Assign(place, value)
    }

    fn copy(&mut self, scope: &Scope) -> Option<Statement> {
        let element = Element::Struct(self.random.below(self.plain_structs));
        let writable = self.writable(scope);
        let mut choose = |mut ids: Vec<usize>| {
            ids.retain(|&id| self.kernel.objects[id].element == element);
            self.random.pick_any(&ids).map(|id| self.element(scope, id, false).0)
        };
        let from = choose(scope.visible.clone())?;
        let to = choose(writable)?;
        Some(Statement::Copy(to, Box::new(from)))
    }

    pub(super) fn observe(&mut self, mut value: Expression) -> Statement {
        let ty = value.ty;
        if ty.is_float() {
            value = Self::without_nans(value).reinterpret(ty.with_class(Class::Unsigned));
        }
        let components = (0..ty.lanes.min(2)).map(|_| self.adapt(value.clone(), ULONG));
        let sum = components.reduce(|sum, component| sum.with_number(Mul, 7).with(Add, component));
        let mixed = self.read(self.digest).with_number(Mul, 31).with(Add, sum.expect("a value has a component"));
        Statement::Assign(Place::of(self.digest), mixed)
    }

    pub(super) fn observe_all(&mut self, scope: &Scope) -> Block {
        let mut block = Vec::new();
        for &id in &scope.visible {
            if !matches!(self.roles[id], Role::Varying | Role::Uniform) {
                continue;
            }
            block.push(if self.kernel.objects[id].length.is_some() {
                self.for_each_element(scope, id, |this, _, place, ty| this.observe(Expression::load(ty, place)))
            } else {
                let (place, ty) = self.place(scope, id, false);
                self.observe(Expression::load(ty, place))
            });
        }
        block
    }

    pub(super) fn save_digest(&self) -> Statement {
        let Role::Owned { first, .. } = &self.roles[self.digests] else { unreachable!("digests are an output") };
        Statement::Assign(Place::at(self.digests, first.clone()), self.read(self.digest))
    }

    pub(super) fn for_each_element(
        &mut self,
        scope: &Scope,
        array: usize,
        body: impl FnOnce(&mut Self, &Scope, Place, Type) -> Statement,
    ) -> Statement {
        let length = self.kernel.objects[array].length.unwrap_or(1);
        let counter = self.variable(Element::Plain(INT), None, Role::Counter { uniform: true, most: length - 1 });
        let mut inner = scope.clone();
        inner.visible.push(counter);
        let mut place = Place::at(array, self.read(counter));
        let ty = self.choose_field(&inner, &mut place, false);
        let head = vec![body(self, &inner, place, ty)];
        Statement::Loop(Box::new(Loop { head, ..self.count_up(counter, Expression::number(INT, length as i128)) }))
    }

    pub(super) fn count_up(&self, counter: usize, end: Expression) -> Loop {
        Loop {
            counter,
            start: Expression::number(end.ty, 0),
            condition: self.read(counter).compare(Comparison::Less, end),
            next: self.read(counter).with_number(Add, 1),
            tests_first: true,
            side_entry: None,
            head: Vec::new(),
            tail: Vec::new(),
        }
    }

    /// Whether a new construct should keep the group together.
    pub(super) fn keeps_together(&mut self, scope: &Scope) -> bool {
        let matters = self.has(Feature::Barriers) || self.has(Feature::SubGroups);
        scope.converged && self.random.percent(if matters { 50 } else { 15 })
    }

    fn branch(&mut self, scope: &Scope) -> Statement {
        let uniform = self.keeps_together(scope) || self.random.percent(15);
        let (condition, inner) = (self.condition(scope, uniform, 1), scope.nested(uniform));
        let then = self.block(&inner);
        Statement::If(condition, then, if self.random.percent(45) { self.block(&inner) } else { Vec::new() })
    }

    /// An empty loop like `for (i = id; i < n; i += size)`, whose last round only some work-items run.
    fn strided(&mut self, scope: &Scope) -> Loop {
        let (start, size) = self.affine(scope, false);
        let end = self.random.between(size.div_ceil(2), 3 * size);
        let counter = self.variable(Element::Plain(start.ty), None, Role::Counter { uniform: false, most: end + size });
        let repeated = self.count_up(counter, Expression::number(start.ty, end as i128));
        Loop { start, next: self.read(counter).with_number(Add, size), ..repeated }
    }

    /// An empty loop with a short count.
    fn counted(&mut self, scope: &Scope, together: bool, uniform: bool) -> Loop {
        let ty = self.random.pick(&[INT, INT, INT, UINT, ULONG, Type::scalar(Class::Unsigned, 8)]);
        let counter = self.variable(Element::Plain(ty), None, Role::Counter { uniform: together, most: 20 });
        let mut small = |most| match self.random.below(4) {
            0 => Expression::number(ty, self.random.between(1, most) as i128),
            _ => self.index(scope, most + 1, uniform).to(ty),
        };
        let (start, end) = (small(3), small(if scope.loops == 0 { 8 } else { 4 }));
        let mut repeated = self.count_up(counter, end.clone());
        match self.random.below(8) {
            0 => (repeated.start, repeated.next) = (start, self.read(counter).with_number(Add, 2)),
            1 => repeated.start = start,
            2 => repeated.tests_first = false,
            step @ (3 | 4) => {
                repeated.start = end.with_number(Add, 1).with_number(Mul, step - 2);
                repeated.condition = self.read(counter).compare_number(Comparison::Greater, 0);
                repeated.next = self.read(counter).with_number(if step == 3 { Sub } else { Right }, 1);
            }
            _ => {}
        }
        repeated
    }

    fn repetition(&mut self, scope: &Scope) -> Statement {
        let together = self.keeps_together(scope);
        let uniform = together || self.random.percent(35);
        let is_strided = !uniform && self.random.percent(35);
        let mut repeated = if is_strided { self.strided(scope) } else { self.counted(scope, together, uniform) };
        let mut inner = Scope { loops: scope.loops + 1, ..scope.nested(together) };
        inner.visible.push(repeated.counter);
        if self.random.percent(20) {
            let also = self.condition(&inner, uniform, 0);
            repeated.condition = Expression::new(INT, Operation::Both, [repeated.condition, also]);
        }
        inner.allow(Jump::Break);
        inner.allow(Jump::Continue);
        repeated.head = self.block(&inner);
        if self.uses(Feature::Gotos, 30) {
            repeated.side_entry = Some(self.condition(scope, together, 0));
            repeated.tail = self.block(&inner);
        }
        Statement::Loop(Box::new(repeated))
    }

    fn switch(&mut self, scope: &Scope) -> Statement {
        let uniform = self.keeps_together(scope);
        let selector = self.expression(scope, UINT, uniform, 1);
        let selector =
            if self.random.percent(50) { selector.with_number(And, 3) } else { selector.with_number(Rem, 6) };
        let mut inner = scope.nested(uniform);
        inner.allow(Jump::Break);
        let mut cases = vec![None, Some(0), Some(1), Some(2), Some(3), Some(5)];
        let mut arm = |this: &mut Self| {
            let mut body = this.statement(&inner);
            body.extend(this.random.percent(70).then_some(Statement::Jump(Jump::Break)));
            Arm { case: cases.swap_remove(this.random.below(cases.len())), body }
        };
        Statement::Switch(selector, (0..self.random.between(2, 4)).map(|_| arm(self)).collect())
    }

    fn labelled(&mut self, scope: &Scope) -> Statement {
        self.labels += 1;
        let (label, mut inner) = (self.labels, scope.nested(self.keeps_together(scope)));
        inner.allow(Jump::Goto(label));
        let mut body = self.block(&inner);
        body.extend(self.jump(&inner));
        body.extend(self.block(&inner));
        Statement::Labelled(label, body)
    }

    fn jump(&mut self, scope: &Scope) -> Option<Statement> {
        let allowed: Vec<_> =
            scope.jumps.iter().copied().filter(|(_, together)| scope.converged || !together).collect();
        let last = allowed.len().checked_sub(1)?;
        let (jump, together) = allowed[self.random.between(0, last).max(self.random.between(0, last))];
        let uniform = together || self.random.percent(20);
        let mut block = Vec::new();
        if self.random.percent(40) {
            block.extend(self.assignment(&scope.nested(uniform)));
        }
        if jump == Jump::Return && self.function.result.is_none() {
            block.push(self.save_digest());
        }
        block.push(Statement::Jump(jump));
        Some(Statement::If(self.condition(scope, uniform, 0), block, Vec::new()))
    }

    /// Each work-item writes its own elements, and between two barriers all read those of the others.
    fn exchange(&mut self, scope: &Scope) -> Block {
        let can_publish = |id: &usize| match self.roles[*id] {
            Role::Owned { ref window, .. } => window.is_some(),
            Role::Tally(_) | Role::Guarded(..) => self.kernel.objects[*id].storage == Storage::Local,
            _ => false,
        };
        let arrays = scope.visible.iter().copied().filter(can_publish).filter(|id| !scope.published.contains(id));
        let Some(id) = self.random.pick_any(&arrays.collect::<Vec<_>>()) else { return vec![Statement::Barrier] };
        let mut block = Vec::new();
        if matches!(self.roles[id], Role::Owned { .. }) {
            block.push(self.assign_to(scope, id));
            // What a work-item writes just before it leaves the kernel must reach the others too.
            let may_leave = self.function.parameters.is_empty() && scope.jumps.contains(&(Jump::Return, false));
            if may_leave && self.random.percent(60) {
                let last = vec![self.assign_to(&scope.nested(false), id), Statement::Jump(Jump::Return)];
                block.push(Statement::If(self.condition(scope, false, 1), last, Vec::new()));
            }
        }
        let mut inner = Scope { jumps: Vec::new(), ..scope.nested(true) };
        inner.published.push(id);
        let (place, ty) = self.place(&inner, id, false);
        block.extend([Statement::Barrier, self.observe(Expression::load(ty, place))]);
        if inner.depth < DEEPEST && self.random.percent(60) {
            block.extend(self.block(&inner));
        }
        block.push(Statement::Barrier);
        block
    }

    /// Between two barriers, only some work-items update their elements, as in one step of a reduction.
    fn guarded_step(&mut self, scope: &Scope) -> Block {
        use Comparison::*;
        let mut arrays = self.writable(scope);
        arrays.retain(|&id| matches!(self.roles[id], Role::Owned { .. }));
        let Some(array) = self.random.pick_any(&arrays) else { return vec![Statement::Barrier] };
        let (axis, ty) = (self.random.below(self.kernel.range.dimensions), self.random.pick(&[INT, UINT, ULONG]));
        let bound = self.random.below(self.kernel.range.local[axis] + 3) as i128 - 1;
        let (id, bound) = (Expression::query(Query::LocalId, axis).to(ty), self.argument(ty, bound));
        let comparison = self.random.pick(&[Less, Less, AtMost, Greater, AtLeast, Equal, Unequal]);
        let test = if self.random.percent(70) { id.compare(comparison, bound) } else { bound.compare(comparison, id) };
        let update = self.assign_to(&scope.nested(false), array);
        vec![Statement::Barrier, Statement::If(test, vec![update], Vec::new()), Statement::Barrier]
    }

    /// Gives a statement a new variable for its result, and passes that on to the rest of the kernel.
    pub(super) fn with_result(&mut self, scope: &Scope, ty: Type, statement: impl FnOnce(usize) -> Statement) -> Block {
        let result = self.variable(Element::Plain(ty), None, Role::Varying);
        let mut inner = scope.clone();
        inner.visible.push(result);
        [statement(result), self.observe(self.read(result))].into_iter().chain(self.assignment(&inner)).collect()
    }

    fn call(&mut self, scope: &Scope) -> Block {
        let mut inner = Scope { jumps: Vec::new(), ..scope.nested(self.keeps_together(scope)) };
        inner.visible.retain(|&id| self.kernel.objects[id].storage != Storage::Private);
        inner.routes.retain(|route| route.is_shared && inner.visible.contains(&route.target));
        inner.cursors.clear();
        inner.allow(Jump::Return);
        let types: Vec<_> = (0..self.random.between(1, 3)).map(|_| self.any_type()).collect();
        let parameters: Vec<_> = types.iter().map(|&ty| self.parameter(ty)).collect();
        inner.visible.extend(&parameters);
        let (never_inline, generic) = (self.random.percent(40), self.random.percent(40));
        let generic = generic || self.function.generic;
        let callee = Function { parameters, never_inline, generic, ..Function::default() };
        let (caller, digest) = (mem::replace(&mut self.function, callee), self.digest);
        let mut body = self.declare_variables(&mut inner);
        self.function.result = Some(self.digest);
        body.extend(self.block(&inner));
        body.extend(self.observe_all(&inner));
        self.kernel.functions.push(Function { body, ..mem::replace(&mut self.function, caller) });
        self.digest = digest;

        let (function, mut block) = (self.kernel.functions.len() - 1, Vec::new());
        let is_popular = scope.depth == 0 && self.uses(Feature::Long, 30);
        for _ in 0..if is_popular { self.random.between(5, 20) } else { self.random.pick(&[1, 1, 2]) } {
            let arguments = types.iter().map(|&ty| self.expression(scope, ty, false, 0)).collect();
            block.extend(self.with_result(scope, ULONG, |result| Statement::Call { result, function, arguments }));
        }
        block
    }

    /// A loop around a sub-group barrier, whose count differs from one sub-group to the next.
    fn uneven_rounds(&mut self, scope: &Scope) -> Block {
        let counter = self.variable(Element::Plain(INT), None, Role::Counter { uniform: false, most: 4 });
        let rounds = Expression::query(Query::SubGroupId, 0).to(INT).with_number(Rem, self.random.between(2, 4));
        let mut inner = Scope { jumps: Vec::new(), loops: scope.loops + 1, ..scope.nested(false) };
        inner.visible.push(counter);
        let head = [vec![Statement::SubGroupBarrier], self.statement(&inner)].concat();
        vec![Statement::Loop(Box::new(Loop { head, ..self.count_up(counter, rounds) }))]
    }

    fn collective(&mut self, scope: &Scope) -> Block {
        use Collective::*;
        let rotate = Rotate(self.random.between(1, 9));
        let operation =
            self.random.pick(&[Sum, Least, Most, InclusiveSum, ExclusiveSum, First, rotate, Any, All, Ballot]);
        let ty = self.random.pick(&[if matches!(operation, Least | Most) { INT } else { UINT }, UINT, ULONG]);
        let uniform = self.random.percent(15);
        let mut operand = self.expression(scope, ty, uniform, 1);
        if matches!(operation, Any | All | Ballot) {
            operand = operand.with_number(And, 3).with_number(Xor, 1);
        }
        let guard = (operation != rotate && self.random.percent(40)).then(|| self.comparison_of_ids(scope, false));
        self.with_result(scope, ty, |result| Statement::SubGroup { result, operation, operand, guard })
    }
}
