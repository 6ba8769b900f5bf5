//! Moves program-scope and `static` variables into one block, since generated code may own no writable data.

use std::collections::{HashMap, HashSet};

use ferrocl_abi::program::{NamedVariable, Variables};
use ferrocl_llvm::{Builder, Linkage, Module, Place, Value};

use super::lifetime;
use crate::portable::{self, CONSTANT, LOCAL};
use crate::{limits, native};

pub fn lay_out(module: Module, lifetime: lifetime::Kernels) -> Result<Variables, String> {
    let all: Vec<_> = module.variables().into_iter().filter(|variable| !variable.is_declaration()).collect();
    let total = all.iter().map(|variable| module.size_of(variable.content_type())).fold(0, u64::saturating_add);
    if total > limits::VARIABLE_BYTES {
        return Err(format!("the program's variables are over the limit of {} GiB", limits::VARIABLE_BYTES >> 30));
    }
    let members = members(&all);
    let start = Builder::before(lifetime.initializer.entry().after_phis());
    let mut block = Variables { alignment: 1, ..Variables::default() };
    let mut offsets = Vec::new();
    for &variable in &members {
        let ty = variable.content_type();
        let alignment = variable.alignment().max(module.alignment_of(ty)).into();
        let offset = block.size.next_multiple_of(alignment);
        offsets.push(offset);
        block.named.extend(names(variable, offset));
        block.size = offset + module.size_of(ty);
        block.alignment = block.alignment.max(alignment);
        if let Some(value) = variable.initializer() {
            initialize(&start, variable, value);
            variable.set_initializer(ty.zero());
        }
    }
    relocate(module, &members, &offsets);

    if lifetime.initializer.instructions().len() > 1 {
        block.initializer = Some(lifetime.initializer.name());
    } else {
        lifetime.initializer.erase();
    }
    block.finalizer = lifetime.finalizer.map(Value::name);
    Ok(block)
}

/// The name that SPIR-V gives a variable for the host, and the one under which it is exported.
fn names(variable: Value, offset: u64) -> Vec<NamedVariable> {
    let access = variable.description(ferrocl_spirv::HOST_ACCESS).unwrap_or_default();
    let allows = |index: usize| access.get(index).is_none_or(|flag| !flag.is_zero());
    let (host_reads, host_writes) = (allows(1), allows(2) && !variable.is_read_only());
    let size = variable.module().size_of(variable.content_type());
    let exported = (variable.linkage() == Linkage::LLVMExternalLinkage).then(|| variable.name());
    let all = access.first().and_then(|name| name.metadata_text()).into_iter().chain(exported);
    all.map(|name| NamedVariable { name, offset, size, host_reads, host_writes }).collect()
}

/// The writable variables, the constants that point into the block, and the constants that the block points to: those
/// must have one address for all kernels.
fn members(all: &[Value]) -> Vec<Value> {
    let movable =
        |global: &Value| global.is_variable() && !global.is_declaration() && global.ty().address_space() != LOCAL;
    let mut neighbours = HashMap::<_, Vec<_>>::new();
    for &variable in all {
        for target in portable::references(variable).into_iter().filter(movable) {
            neighbours.entry(variable).or_default().push(target);
            neighbours.entry(target).or_default().push(variable);
        }
    }
    let mut pending: Vec<_> =
        all.iter().copied().filter(|variable| movable(variable) && !variable.is_read_only()).collect();
    let mut chosen = HashSet::new();
    while let Some(variable) = pending.pop() {
        if chosen.insert(variable) {
            pending.extend(neighbours.get(&variable).into_iter().flatten());
        }
    }
    all.iter().copied().filter(|variable| chosen.contains(variable)).collect()
}

fn holds_addresses(constant: Value) -> bool {
    constant.is_variable() || constant.is_function() || constant.operands().any(holds_addresses)
}

/// Writes `value` to memory that is zero.
fn initialize(builder: &Builder, address: Value, value: Value) {
    let (module, ty) = (builder.module(), value.ty());
    if value.is_zero() || value.is_undefined() {
        return;
    }
    if !ty.is_array() && !ty.is_struct() {
        builder.store(value, address).aligned(1);
    } else if holds_addresses(value) {
        for (index, member) in (0..).zip(value.operands()) {
            initialize(builder, builder.offset_by(address, module.offset_of(ty, index) as i64), member);
        }
    } else {
        let image = module.add_variable("initial", ty, CONSTANT);
        image.set_initializer(value);
        image.set_read_only(true);
        image.set_linkage(Linkage::LLVMInternalLinkage);
        let context = module.context();
        let size = context.i64(module.size_of(ty) as i64);
        builder.intrinsic(
            "llvm.memcpy",
            &[address.ty(), image.ty(), size.ty()],
            &[address, image, size, context.bool(false)],
        );
    }
}

/// Each function finds the addresses that it needs on entry.
fn relocate(module: Module, members: &[Value], offsets: &[u64]) {
    if members.is_empty() {
        return;
    }
    let block = module.declare(portable::VARIABLES, module.context().pointer(portable::GLOBAL).function(&[]));
    for attribute in ["memory", "nounwind", "willreturn", "speculatable"] {
        block.add_attribute(Place::Function, attribute, 0);
    }
    native::expand_constant_users(members);
    for (&variable, &offset) in members.iter().zip(offsets) {
        let mut addresses = HashMap::new();
        for user in variable.users().into_iter().filter(|user| user.is_instruction()) {
            let function = user.block().function();
            let address = *addresses.entry(function).or_insert_with(|| {
                let first = function.entry().after_phis();
                let builder = Builder::before(first);
                let address = builder.offset_by(builder.call(block, &[]), offset as i64);
                native::describe_as_local(variable, address, first);
                if address.ty() == variable.ty() { address } else { builder.reinterpret(address, variable.ty()) }
            });
            user.replace_operand(variable, address);
        }
        variable.replace_and_erase(variable.ty().poison());
    }
}
