//! Widens atomic operations.
//!
//! - One thread runs a whole group, so those on local memory are plain updates.
//! - A gang whose work-items update one global integer combines their operands, and does so with one instruction.
//! - In a kernel without fences, a relaxed `min` or `max` that would change nothing is only a load.
//!
//! Any other runs lane by lane.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{AtomicOp, Opcode, Ordering, Value, pipeline};

use super::Emitter;
use super::collectives::Operation;
use crate::analysis::effect::is_local;
use crate::edit::either;

fn operation_of(update: Value) -> Option<Operation> {
    use AtomicOp::*;
    Some(match update.atomic_op() {
        LLVMAtomicRMWBinOpAdd | LLVMAtomicRMWBinOpSub | LLVMAtomicRMWBinOpFAdd => Operation::Add,
        LLVMAtomicRMWBinOpAnd => Operation::And,
        LLVMAtomicRMWBinOpOr => Operation::Or,
        LLVMAtomicRMWBinOpXor => Operation::Xor,
        LLVMAtomicRMWBinOpMax | LLVMAtomicRMWBinOpFMax => Operation::Max,
        LLVMAtomicRMWBinOpMin | LLVMAtomicRMWBinOpFMin => Operation::Min,
        LLVMAtomicRMWBinOpUMax => Operation::UMax,
        LLVMAtomicRMWBinOpUMin => Operation::UMin,
        _ => return None,
    })
}

/// Whether an atomic operation can be a plain load and store, since no other thread sees its memory.
fn is_plain(atomic: Value) -> bool {
    is_local(atomic) && pipeline::allows("plain-local-atomics")
}

impl Emitter<'_> {
    /// Writes a scalar instruction for one work-item.
    pub(super) fn perform(&self, instruction: Value, operand: &dyn Fn(Value) -> Value) -> Value {
        let builder = self.builder;
        let argument = |index| operand(instruction.operand(index));
        match instruction.opcode() {
            Some(Opcode::LLVMAtomicRMW) => self.update(instruction, argument(0), argument(1)),
            Some(Opcode::LLVMAtomicCmpXchg) if is_plain(instruction) => {
                let old = builder.load(instruction.operand(1).ty(), argument(0));
                let matches = builder.equal(old, argument(1));
                builder.store(builder.select(matches, argument(2), old), argument(0));
                builder.with_member(builder.with_member(instruction.ty().poison(), old, 0), matches, 1)
            }
            _ => self.copy(instruction, operand),
        }
    }

    fn update(&self, update: Value, address: Value, value: Value) -> Value {
        let is_exchange = update.atomic_op() == AtomicOp::LLVMAtomicRMWBinOpXchg;
        if !is_plain(update) || !(is_exchange || operation_of(update).is_some()) {
            return self.update_shared(update, address, value);
        }
        let old = self.builder.load(value.ty(), address);
        self.builder.store(if is_exchange { value } else { self.updated(update, old, value) }, address);
        old
    }

    /// Most candidates for a least or greatest value lose, and those need not take its line from other threads.
    /// After a release fence, though, even a write of the old value publishes earlier stores.
    fn update_shared(&self, update: Value, address: Value, value: Value) -> Value {
        let (builder, relaxed) = (self.builder, Ordering::LLVMAtomicOrderingMonotonic);
        let locked = || {
            let copy = self.copy(update, |operand| operand);
            copy.set_operand(0, address);
            copy.set_operand(1, value);
            copy
        };
        let chooses =
            matches!(operation_of(update), Some(Operation::Min | Operation::Max | Operation::UMin | Operation::UMax));
        let may_test = chooses && value.ty().is_int() && update.ordering() == relaxed && !self.library.has_fences;
        if !may_test || !pipeline::allows("test-atomics") {
            return locked();
        }
        self.record(Optimization::TestedAtomics);
        let old = builder.load(value.ty(), address).aligned(value.ty().bits() / 8);
        old.set_ordering(relaxed);
        let loses = builder.equal(self.updated(update, old, value), old);
        either(builder, loses, |loses| vec![if loses { old } else { locked() }])[0]
    }

    fn updated(&self, update: Value, old: Value, value: Value) -> Value {
        match operation_of(update) {
            Some(operation) if update.atomic_op() != AtomicOp::LLVMAtomicRMWBinOpSub => {
                operation.apply(self.builder, old, value)
            }
            _ => self.builder.sub(old, value),
        }
    }

    pub(super) fn emit_atomic_update(&mut self, update: Value) {
        if self.gang.items() == 1 {
            return self.emit_once(update);
        }
        let (builder, ty, lanes) = (self.builder, update.ty(), self.gang.lanes);
        let is_shared =
            ty.is_int() && self.plan.shapes.is_uniform(update.operand(0)) && pipeline::allows("combine-atomics");
        let Some(operation) = operation_of(update).filter(|_| is_shared) else {
            // A locked instruction keeps the next from even fetching its line.

            for part in self.parts(true) {
                self.prefetch_lanes(update, part);
            }
            return self.emit_for_each_item(update);
        };
        self.record(Optimization::CombinedAtomics);
        let lowest = i64::MIN >> (64 - ty.bits());
        let identity = self.vector_type(ty).constant(match operation {
            Operation::And | Operation::UMin => -1,
            Operation::Max => lowest,
            Operation::Min => !lowest,
            _ => 0,
        });
        let own = |part: usize| builder.select(self.mask[part], self.vector(update.operand(1), part), identity);
        let operands: Vec<_> = self.parts(true).map(own).collect();
        let all = operands.iter().copied().reduce(|a, b| operation.apply(builder, a, b)).expect("a gang has a part");
        let (address, total) = (self.first(update.operand(0), 0), builder.lane(self.scan(operation, all), lanes - 1));
        let apply = |is_active| vec![if is_active { self.update(update, address, total) } else { ty.zero() }];
        let mut old = either(builder, self.any(&self.mask), apply)[0];
        // Each lane gets what it would have found if the lanes had gone in their order.
        let mut results = Vec::new();
        for operand in operands {
            let running = self.scan(operation, operand);
            results.push(self.updated(update, builder.splat(old, lanes), self.shifted_up(running, identity, 1)));
            old = self.updated(update, old, builder.lane(running, lanes - 1));
        }
        self.set_leaves(update, vec![results]);
    }
}
