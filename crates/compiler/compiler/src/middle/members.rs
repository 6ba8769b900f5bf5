//! Gives the pointers and integers inside a struct argument the facts of arguments of their own.
//!
//! The linker lists them as further [arguments](Kernel::members), which the back end's function takes too. Once the
//! kernel is flat, a load of one from its struct becomes that parameter. A load that stays, such as one by a variable
//! index, gives the same value, but nothing is known of it.

use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::program::{Argument, ArgumentKind, Kernel};
use ferrocl_llvm::{Builder, Context, Opcode, Type, Value};
use ferrocl_spmd::{applied, gep_terms};

use super::Unit;
use crate::portable::GLOBAL;

/// The types of the parameters that follow the declared ones.
pub fn types(context: Context, kernel: &Kernel) -> impl Iterator<Item = Type> {
    kernel.arguments[kernel.declared_arguments().len()..].iter().map(move |member| match member.kind {
        ArgumentKind::Global => context.pointer(GLOBAL),
        _ => context.int(8 * member.size),
    })
}

/// `parameters` stand for all of the kernel's arguments.
pub fn forward(unit: &Unit, parameters: &[Value]) {
    let declared = unit.kernel.declared_arguments();
    let members = unit.kernel.arguments.iter().zip(parameters).skip(declared.len());
    let is_struct = |(argument, parameter): &(&Argument, &Value)| {
        matches!(argument.kind, ArgumentKind::Value { .. }) && parameter.ty().is_pointer()
    };
    for (argument, &parameter) in declared.iter().zip(parameters).filter(is_struct) {
        for (load, offset) in loads(parameter).unwrap_or_default() {
            let is_inside = (0..argument.size.into()).contains(&offset);
            let (ty, start) = (load.ty(), offset.wrapping_add(argument.offset.into()));
            let is_loaded = |&(member, _): &(&Argument, &Value)| {
                let is_whole = ty.is_pointer() && member.size == 8 || ty.is_int() && ty.bits() == 8 * member.size;
                is_inside && i64::from(member.offset) == start && is_whole
            };
            if let Some((_, &member)) = members.clone().find(is_loaded) {
                replace(load, member);
                applied::record(unit.module, Optimization::StructMembers);
            }
        }
    }
}

/// Optimizers copy a pointer as an integer, and what they turn back into a pointer can still be traced.
fn replace(load: Value, member: Value) {
    let converted = |at: Value| {
        if at.ty() == member.ty() { member } else { Builder::before(at).reinterpret(member, at.ty()) }
    };
    if member.ty().is_pointer() {
        for cast in load.users().into_iter().filter(|user| user.is(Opcode::LLVMIntToPtr)) {
            cast.replace_and_erase(converted(cast));
        }
    }
    load.replace_and_erase(converted(load));
}

/// The loads from a struct at constant offsets. None unless the struct is only read.
fn loads(structure: Value) -> Option<Vec<(Value, i64)>> {
    let (mut pending, mut found) = (vec![(structure, Some(0))], Vec::new());
    while let Some((address, offset)) = pending.pop() {
        for user in address.users() {
            match user.opcode()? {
                Opcode::LLVMAddrSpaceCast => pending.push((user, offset)),
                Opcode::LLVMGetElementPtr => {
                    let step = constant_offset(user);
                    pending.push((user, offset.zip(step).map(|(offset, step): (i64, i64)| offset.wrapping_add(step))));
                }
                Opcode::LLVMLoad => found.extend(offset.filter(|_| !user.is_volatile()).map(|offset| (user, offset))),
                Opcode::LLVMCall if is_copied_by(address, user) => {}
                _ => return None,
            }
        }
    }
    Some(found)
}

fn constant_offset(address: Value) -> Option<i64> {
    let (terms, constant) = gep_terms(address);
    terms.is_empty().then_some(constant)
}

fn is_copied_by(address: Value, call: Value) -> bool {
    call.callee().is_some_and(|callee| callee.name().starts_with("llvm.memcpy")) && call.operand(0) != address
}
