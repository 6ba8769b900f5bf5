//! Atomics whose order does not show in the result, and critical sections.

use super::{Generator, Role, Scope};
use crate::features::Feature;
use crate::tree::Binary::And;
use crate::tree::{
    Atomic, Block, Comparison, DOUBLE, Element, Expression, FLOAT, INT, LONG, Lock, Order, Place, Query, Space,
    Spelling, Statement, Storage, Type, UINT, ULONG,
};

impl Generator {
    /// Declares the arrays that all work-items update.
    pub(super) fn declare_tallies(&mut self) {
        use Atomic::*;
        let operations: &[_] = if self.has(Feature::Counters) {
            &[Add, Add, Sub]
        } else {
            &[Add, Add, Sub, Min, Min, Max, Max, And, Or, Xor, AddBySwapping]
        };
        for _ in 0..usize::from(self.has(Feature::Atomics)) * self.random.between(1, 2) {
            let (storage, role) = (self.tally_storage(), Role::Tally(self.random.pick(operations)));
            let ty = self.random.pick(&[INT, UINT, UINT, LONG, ULONG]);
            self.tally(storage, ty, role);
        }
        for _ in 0..usize::from(self.has(Feature::FloatAtomics)) * self.random.between(1, 2) {
            let (storage, ty) = (self.tally_storage(), self.random.pick(&[FLOAT, FLOAT, DOUBLE]));
            let operation = self.random.pick(&[Add, AddBySwapping, AddBySwapping, AddByExchanging, AddByExchanging]);
            let id = self.tally(storage, ty, Role::Tally(operation));
            self.kernel.objects[id].data.bytes.fill(0);
        }
        if self.has(Feature::Locks) {
            use Lock::*;
            let kind = self.random.pick(&[TestAndSet, TestAndTestAndSet, CompareAndSwap, Legacy, Versioned, Ticket]);
            let (storage, ty) = (self.tally_storage(), self.random.pick(&[INT, UINT, ULONG]));
            let lock = self.add_reserved(storage, Element::Plain(INT), Some(2));
            self.tally(storage, ty, Role::Guarded(kind, lock));
        }
    }

    fn tally_storage(&mut self) -> Storage {
        if !self.has(Feature::Counters) && self.uses(Feature::Barriers, 50) { Storage::Local } else { Storage::Global }
    }

    fn tally(&mut self, storage: Storage, ty: Type, role: Role) -> usize {
        let length = self.random.pick(&[1, 2, 7, 16, 64]);
        self.add(storage, Element::Plain(self.device.nearest_atomic(ty)), Some(length), role)
    }

    fn spelling(&mut self) -> Spelling {
        match self.random.below(10) {
            0..3 => Spelling::Legacy,
            3 | 4 => Spelling::Reloading,
            5..8 => Spelling::C11(Order::Relaxed),
            _ if self.has(Feature::Counters) => Spelling::Legacy,
            _ => Spelling::C11(self.random.pick(&[Order::AcquireRelease, Order::Sequential])),
        }
    }

    pub(super) fn fence(&mut self) -> Statement {
        Statement::Fence(self.random.pick(&[Order::Acquire, Order::Release, Order::AcquireRelease, Order::Sequential]))
    }

    /// Updates a tally, or an element of the work-item's own.
    pub(super) fn atomic(&mut self, scope: &Scope, of_float: bool) -> Option<Block> {
        let suits = |id: &usize| match (&self.roles[*id], self.kernel.objects[*id].element) {
            _ if scope.published.contains(id) => false,
            (Role::Tally(_), Element::Plain(ty)) => ty.is_float() == of_float,
            (Role::Owned { .. }, Element::Plain(ty)) => {
                let is_word = ty.bits >= 32 && self.device.nearest_atomic(ty) == ty;
                !of_float && !self.has(Feature::Counters) && !ty.is_float() && !ty.is_vector() && is_word
            }
            _ => false,
        };
        let id = self.random.pick_any(&scope.visible.iter().copied().filter(suits).collect::<Vec<_>>())?;
        let (ty, uniform) = (self.kernel.objects[id].plain_type(), self.random.percent(30));
        let (place, mut spelling) = (self.element(scope, id, false).0, self.spelling());
        let mut pointer = self.address_of(place);
        let operand = if of_float {
            self.expression(scope, UINT, uniform, 1).with_number(And, 7).to(ty)
        } else {
            self.expression(scope, ty, uniform, 1)
        };
        if of_float && matches!(self.roles[id], Role::Tally(Atomic::Add)) {
            spelling = Spelling::C11(Order::Relaxed);
        }
        // The functions of OpenCL 1.x take no generic pointers.
        if matches!(spelling, Spelling::C11(_)) && self.random.percent(20) {
            pointer = pointer.to(Space::Generic.pointer());
        }
        let mut block = Vec::new();
        if !self.has(Feature::Counters) && self.random.percent(12) {
            block.push(self.fence());
        }
        let update = |result, operation| Statement::Atomic { result, operation, spelling, pointer, operand };
        if let Role::Tally(operation) = self.roles[id] {
            block.push(update(None, operation));
        } else {
            use Atomic::*;
            let operation = self.random.pick(&[Add, Min, Max, Exchange, AddBySwapping]);
            block.extend(self.with_result(scope, ty, |result| update(Some(result), operation)));
        }
        Some(block)
    }

    /// One work-item of a sub-group or of a group takes a lock, and adds to what it guards.
    pub(super) fn critical_section(&mut self, scope: &Scope) -> Option<Block> {
        let guarded = |&id: &usize| match self.roles[id] {
            Role::Guarded(kind, lock) if !scope.published.contains(&id) && !scope.holds_lock => Some((id, kind, lock)),
            _ => None,
        };
        let (id, kind, lock) = scope.visible.iter().find_map(guarded)?;
        let inner = Scope { holds_lock: true, jumps: Vec::new(), ..scope.nested(false) };
        let (ty, place) = (self.kernel.objects[id].plain_type(), self.element(&inner, id, false).0);
        let (pointer, operand) = (self.address_of(place), self.expression(&inner, ty, false, 1));
        let (operation, spelling) = (Atomic::AddUnderLock, Spelling::Legacy);
        let mut body = if self.random.percent(40) { self.block(&inner) } else { Vec::new() };
        body.push(Statement::Atomic { result: None, operation, spelling, pointer, operand });
        let section = vec![Statement::Locked(kind, self.address_of(Place::at(lock, Expression::number(INT, 0))), body)];
        if self.kernel.range.local == [1; 3] {
            return Some(section);
        }
        let query = if self.uses(Feature::SubGroups, 80) { Query::Lane } else { Query::LocalLinearId };
        Some(vec![Statement::If(Expression::query(query, 0).compare_number(Comparison::Equal, 0), section, vec![])])
    }
}
