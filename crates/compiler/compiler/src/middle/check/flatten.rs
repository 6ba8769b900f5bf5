//! Inlines all that touches memory into the kernel, and first marks what inlining would hide.

use ferrocl_builtins::shard_of;
use ferrocl_llvm::{Builder, Module, Opcode, Place, Value};
use ferrocl_spmd::{is_division, is_harmless_divisor};

use super::{images, origins};
use crate::middle::builtins::BY_COMPONENTS;
use crate::middle::inline;
use crate::native;

/// Carries a barrier's flags through inlining.
pub const BARRIER_FLAGS: &str = "__ferrocl_barrier_flags";
/// Metadata on the stores of an asynchronous copy.
pub const VERBATIM: &str = "ferrocl.verbatim";
/// The start of the names of functions that hide a divisor, since the inliner folds a division by zero away.
const DIVISOR: &str = "__ferrocl_divisor.";
/// The pure built-in functions that ignore some bits of their arguments.
const CHOOSING: [&str; 5] = ["_Z6select", "_Z9bitselect", "_Z7shuffle", "_Z8shuffle2", "_Z5cross"];

/// Also takes away the promise that pointers stay within their objects.
pub fn flatten(kernel: Value) {
    let module = kernel.module();
    mark_barriers(module);
    mark_asynchronous_copies(module);
    hide_divisors(module);
    module.instructions().for_each(restore_alignment);
    for function in module.defined_functions().filter(|&function| stays_a_call(function)) {
        function.remove_attribute(Place::Function, "alwaysinline");
    }
    inline::force_into(kernel, stays_a_call);
    kernel.remove_attribute(Place::Function, "optnone");
    module.optimize("always-inline,globaldce,function(unreachableblockelim)");
    for call in named(module, &[DIVISOR]).flat_map(Value::users) {
        call.replace_and_erase(call.operand(0));
    }
    native::expand_constant_users(&module.variables());
    for step in kernel.instructions().into_iter().filter(|instruction| instruction.is(Opcode::LLVMGetElementPtr)) {
        step.drop_promises();
    }
}

/// The branches inside `exp` are no use of its argument, and an image function is checked by its coordinates.
fn stays_a_call(function: Value) -> bool {
    let name = function.name();
    let is_built_in = shard_of(&name).is_some() || function.property(BY_COMPONENTS).is_some();
    let is_pure = function.attribute_value(Place::Function, "memory") == Some(0)
        && !function.content_type().result().is_pointer()
        && !function.parameters().iter().any(|parameter| parameter.ty().is_pointer())
        && !CHOOSING.iter().any(|start| name.starts_with(start));
    is_built_in && (is_pure || images::is_image_function(&name))
}

fn named(module: Module, starts: &[&str]) -> impl Iterator<Item = Value> {
    module.functions().into_iter().filter(|function| starts.iter().any(|start| function.name().starts_with(start)))
}

fn mark_barriers(module: Module) {
    let calls = named(module, &["_Z7barrier", "_Z18work_group_barrier"]).flat_map(Value::users);
    for call in calls.filter(|user| user.callee().is_some()) {
        let marker = module.declare(BARRIER_FLAGS, module.context().void().function(&[call.operand(0).ty()]));
        Builder::before(call).call(marker, &[call.operand(0)]);
    }
}

fn mark_asynchronous_copies(module: Module) {
    let copies = named(module, &["_Z21async_work_group_copy", "_Z29async_work_group_strided_copy"]);
    for store in copies.flat_map(Value::instructions).filter(|instruction| instruction.is(Opcode::LLVMStore)) {
        store.set_metadata(VERBATIM, Some(module.context().metadata_node(&[])));
    }
}

/// Clang gives `*(float4 *)&array[i]` the alignment of the array's elements, and so forgives what a GPU may not. After
/// inlining, that could not be told from `vload4`.
fn restore_alignment(at: Value) {
    let (pointer, value) = match at.opcode() {
        Some(Opcode::LLVMLoad) => (at.operand(0), at),
        Some(Opcode::LLVMStore) => (at.operand(1), at.operand(0)),
        _ => return,
    };
    let mut element = match origins::root(pointer) {
        object if object.is_variable() => object.content_type(),
        object if object.is(Opcode::LLVMAlloca) => object.allocated_type(),
        _ => return,
    };
    while element.is_array() {
        element = element.element();
    }
    // A struct may be packed, and code without lines may have been optimized.
    if !element.is_struct() && !at.positions().is_empty() {
        at.aligned(at.alignment().max(at.block().function().module().alignment_of(value.ty())));
    }
}

pub fn may_divide_by_zero(instruction: Value) -> bool {
    instruction.opcode().is_some_and(is_division) && !is_harmless_divisor(instruction.operand(1))
}

fn hide_divisors(module: Module) {
    for division in module.instructions().filter(|&instruction| may_divide_by_zero(instruction)) {
        let ty = division.ty();
        let hide = module.declare(&format!("{DIVISOR}{ty:?}"), ty.function(&[ty]));
        division.set_operand(1, Builder::before(division).call(hide, &[division.operand(1)]));
    }
}
