//! Leaves only the atomic operations that Vulkan has: those on integers, and on some GPUs the sum of `float`s.
//!
//! The others become a loop around compare-and-swap. Vulkan has no sequential consistency either. But operations that
//! all read and write, with acquire and release, have one order, so such loads and stores become read-modify-writes.

use ferrocl_abi::vulkan::Abilities;
use ferrocl_llvm::{AtomicOp, Builder, IntPredicate, Opcode, Ordering, Value};

use super::access::{self, Access, Kind};
use crate::portable::{GLOBAL, LOCAL};
use crate::vulkan::legalize::bits::as_integer;
use crate::vulkan::legalize::with_control_flow;

pub const RELAXED: Ordering = Ordering::LLVMAtomicOrderingMonotonic;

pub fn expand(function: Value, abilities: Abilities) {
    for at in function.instructions().into_iter().filter(|at| at.is_atomic()).collect::<Vec<_>>() {
        match Access::of(at) {
            Some(access) => access::replace(at, rewrite(at, access, abilities)),
            // Such a fence only holds the optimizer back.
            None if at.sync_scope() == at.context().sync_scope("singlethread") => at.erase(),
            None => {}
        }
    }
}

fn rewrite(at: Value, access: Access, abilities: Abilities) -> Option<Value> {
    use AtomicOp::*;
    let (builder, ty) = (Builder::before(at), access.ty());
    let (integer, bits) = (at.context().int(ty.bits()), |value| as_integer(&builder, value));
    let is_sequential = at.ordering() == Ordering::LLVMAtomicOrderingSequentiallyConsistent;
    let adds_floats = ty == at.context().float()
        && match access.pointer.ty().address_space() {
            GLOBAL => abilities.contains(Abilities::GLOBAL_FLOAT_ADD),
            LOCAL => abilities.contains(Abilities::LOCAL_FLOAT_ADD | Abilities::EXPLICIT_LAYOUT),
            _ => false,
        };
    let kind = match access.kind {
        Kind::Load(_) if is_sequential => Kind::Update(LLVMAtomicRMWBinOpOr, integer.zero()),
        Kind::Load(_) => Kind::Load(integer),
        Kind::Store(value) if !is_sequential => Kind::Store(bits(value)),
        Kind::Store(value) | Kind::Update(LLVMAtomicRMWBinOpXchg, value) => {
            Kind::Update(LLVMAtomicRMWBinOpXchg, bits(value))
        }
        Kind::Swap(values) => Kind::Swap(values.map(bits)),
        Kind::Update(LLVMAtomicRMWBinOpFAdd, _) if adds_floats => access.kind,
        Kind::Update(LLVMAtomicRMWBinOpFSub, value) if adds_floats => {
            Kind::Update(LLVMAtomicRMWBinOpFAdd, builder.fneg(value))
        }
        Kind::Update(op, _) if ty.is_int() && op != LLVMAtomicRMWBinOpNand => access.kind,
        Kind::Update(..) => {
            let new =
                |builder: &Builder, old| as_integer(builder, updated(builder, access.kind, builder.bitcast(old, ty)));
            let old = update_in_a_loop(at, Access { kind: Kind::Load(integer), ..access }, new);
            return Some(Builder::before(at).bitcast(old, ty));
        }
    };
    let old = Access { kind, ..access }.write(&builder)?;
    Some(if old.ty() == ty { old } else { builder.reinterpret(old, ty) })
}

/// What an access leaves in memory that held `old`.
pub fn updated(builder: &Builder, kind: Kind, old: Value) -> Value {
    use AtomicOp::*;
    use IntPredicate::*;
    let (op, operand) = match kind {
        Kind::Load(_) => return old,
        Kind::Store(value) | Kind::Update(LLVMAtomicRMWBinOpXchg, value) => return value,
        Kind::Swap([expected, new]) => return builder.select(builder.equal(old, expected), new, old),
        Kind::Update(op, operand) => (op, operand),
    };
    let keep_if = |predicate| builder.select(builder.compare(predicate, old, operand), old, operand);
    match op {
        LLVMAtomicRMWBinOpAdd => builder.add(old, operand),
        LLVMAtomicRMWBinOpSub => builder.sub(old, operand),
        LLVMAtomicRMWBinOpAnd => builder.and(old, operand),
        LLVMAtomicRMWBinOpNand => builder.not(builder.and(old, operand)),
        LLVMAtomicRMWBinOpOr => builder.or(old, operand),
        LLVMAtomicRMWBinOpXor => builder.xor(old, operand),
        LLVMAtomicRMWBinOpMax => keep_if(LLVMIntSGT),
        LLVMAtomicRMWBinOpMin => keep_if(LLVMIntSLT),
        LLVMAtomicRMWBinOpUMax => keep_if(LLVMIntUGT),
        LLVMAtomicRMWBinOpUMin => keep_if(LLVMIntULT),
        LLVMAtomicRMWBinOpFAdd => builder.fadd(old, operand),
        LLVMAtomicRMWBinOpFSub => builder.binary(Opcode::LLVMFSub, old, operand),
        LLVMAtomicRMWBinOpFMax => builder.math("llvm.maxnum", &[old, operand]),
        LLVMAtomicRMWBinOpFMin => builder.math("llvm.minnum", &[old, operand]),
        _ => panic!("no front end makes the atomic operation {op:?}"),
    }
}

/// Before `at`, replaces the integer that `load` reads by a function of it, with the order and scope of `load`. Gives
/// the old value.
pub fn update_in_a_loop(at: Value, load: Access, new: impl FnOnce(&Builder, Value) -> Value) -> Value {
    let (_, scope) = load.atomic.expect("the update is atomic");
    with_control_flow(at, |builder| {
        let first = Access { atomic: Some((RELAXED, scope)), ..load }.write(builder).expect("a load has a value");
        let [retry, done] = [(); 2].map(|()| builder.new_block(""));
        let before = builder.jump(retry).block();
        builder.move_to_end(retry);
        let old = builder.phi(first.ty(), &[(first, before)]);
        let swap = Access { kind: Kind::Swap([old, new(builder, old)]), ..load };
        let seen = swap.write(builder).expect("a swap has a value");
        old.add_incoming(seen, retry);
        builder.branch(builder.equal(seen, old), done, retry);
        builder.move_to_end(done);
        old
    })
}
