//! A load, store or atomic operation as data, so that it can be written again at another address.

use ferrocl_llvm::{AtomicOp, Builder, Opcode, Ordering, Type, Value};

use super::ordering::{is_invariant, mark_invariant};

#[derive(Clone, Copy)]
pub enum Kind {
    Load(Type),
    Store(Value),
    Update(AtomicOp, Value),
    /// Compare and swap: what is expected, and what replaces it.
    Swap([Value; 2]),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub kind: Kind,
    pub pointer: Value,
    /// The order and scope of an atomic one.
    pub atomic: Option<(Ordering, u32)>,
    pub is_volatile: bool,
    pub is_invariant: bool,
}

impl Access {
    pub fn of(at: Value) -> Option<Self> {
        let (kind, pointer) = match at.opcode()? {
            Opcode::LLVMLoad => (Kind::Load(at.ty()), at.operand(0)),
            Opcode::LLVMStore => (Kind::Store(at.operand(0)), at.operand(1)),
            Opcode::LLVMAtomicRMW => (Kind::Update(at.atomic_op(), at.operand(1)), at.operand(0)),
            Opcode::LLVMAtomicCmpXchg => (Kind::Swap([at.operand(1), at.operand(2)]), at.operand(0)),
            _ => return None,
        };
        let atomic = at.is_atomic().then(|| (at.ordering(), at.sync_scope()));
        Some(Self { kind, pointer, atomic, is_volatile: at.is_volatile(), is_invariant: is_invariant(at) })
    }

    pub fn ty(&self) -> Type {
        match self.kind {
            Kind::Load(ty) => ty,
            Kind::Store(value) | Kind::Update(_, value) | Kind::Swap([value, _]) => value.ty(),
        }
    }

    pub fn writes(&self) -> bool {
        !matches!(self.kind, Kind::Load(_))
    }

    /// Gives the value that was in memory, unless it is a store. The address is taken to be aligned to the size.
    pub fn write(&self, builder: &Builder) -> Option<Value> {
        let atomic = || self.atomic.expect("only loads and stores may be plain");
        let at = match self.kind {
            Kind::Load(ty) => builder.load(ty, self.pointer),
            Kind::Store(value) => builder.store(value, self.pointer),
            Kind::Update(op, value) => {
                return Some(builder.atomic_update(op, self.pointer, value, atomic().0, atomic().1));
            }
            Kind::Swap(values) => return Some(builder.compare_and_swap(self.pointer, values, atomic().0, atomic().1)),
        };
        at.aligned(self.ty().bits() / 8).set_volatile(self.is_volatile);
        if let Some((ordering, scope)) = self.atomic {
            at.set_ordering(ordering);
            at.set_sync_scope(scope);
        }
        if self.is_invariant {
            mark_invariant(at);
        }
        (!self.writes()).then_some(at)
    }
}

/// Erases an access, and gives its users the value that was in memory.
pub fn replace(at: Value, old: Option<Value>) {
    match old {
        Some(old) if at.is(Opcode::LLVMAtomicCmpXchg) => {
            let builder = Builder::before(at);
            let members = [old, builder.equal(old, at.operand(1))];
            for user in at.users().into_iter().filter(|user| user.is(Opcode::LLVMExtractValue)) {
                user.replace_and_erase(members[user.member_path()[0] as usize]);
            }
            if at.is_used() {
                let with_old = builder.with_member(at.ty().poison(), members[0], 0);
                at.replace_uses(builder.with_member(with_old, members[1], 1));
            }
        }
        Some(old) if at.is_used() => at.replace_uses(old),
        _ => {}
    }
    at.erase();
}
