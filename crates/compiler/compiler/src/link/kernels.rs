//! All that the driver may be asked about a kernel.

use std::collections::HashMap;

use ferrocl_abi::program::Kernel;
use ferrocl_llvm::{Module, Opcode, Value};

use super::arguments;
use super::graph::Graph;
use crate::limits;
use crate::portable::{self, FLUSHES_DENORMALS, HIDDEN, LOCAL, UNIFORM_GROUPS};

pub fn describe(module: Module, graph: &Graph) -> Result<Vec<Kernel>, String> {
    let functions = portable::kernels(module);
    // One input that needs uniform groups makes the whole program need them.
    let uniform_groups = functions.iter().any(|kernel| kernel.property(UNIFORM_GROUPS).is_some());
    let frames = module.functions().into_iter().map(|function| (function, frame_bytes(function))).collect();
    let describe = |&function: &Value| describe_one(function, &graph.reached(&[function]), &frames, uniform_groups);
    functions.iter().map(describe).collect()
}

fn describe_one(
    function: Value,
    reached: &[Value],
    frames: &HashMap<Value, u64>,
    uniform_groups: bool,
) -> Result<Kernel, String> {
    let (declared, arguments_size) = arguments::describe(function)?;
    let hidden = function.property(HIDDEN).is_some();
    let members = if hidden { Vec::new() } else { arguments::members(function, &declared) };
    let (member_count, arguments) = (members.len() as u32, [declared, members].concat());
    let declared: Vec<_> =
        reached.iter().filter(|global| global.is_declaration()).map(|global| global.name()).collect();
    let kernel = Kernel {
        name: function.name(),
        hidden,
        arguments,
        arguments_size,
        attributes: attributes(function),
        required_local_size: numbers(function, "reqd_work_group_size").and_then(|sizes| sizes.try_into().ok()),
        required_sub_group_size: sub_group_size(function, &declared),
        uniform_groups,
        flushes_denormals: function.property(FLUSHES_DENORMALS).is_some(),
        local_bytes: local_bytes(reached),
        private_bytes: reached.iter().filter_map(|global| frames.get(global).copied()).fold(0, u64::saturating_add),
        prints: declared.iter().any(|name| name == "printf"),
        enqueues: declared.iter().any(|name| name.starts_with("__enqueue_kernel") || name.contains("enqueue_marker")),
        members: member_count,
    };
    if kernel.local_bytes.max(kernel.private_bytes) > limits::VARIABLE_BYTES {
        let limit = limits::VARIABLE_BYTES >> 30;
        return Err(format!("the variables of `{}` are over the limit of {limit} GiB", kernel.name));
    }
    if let Some(size) = kernel.required_sub_group_size.filter(|size| !size.is_power_of_two() || *size > 64) {
        return Err(format!("`{}` requires sub-groups of {size}, which is not a power of two up to 64", kernel.name));
    }
    Ok(kernel)
}

/// Kernels for Intel's GPUs, such as OpenCV's, shuffle within rows of 8 or 16 work-items without asking for that size.
fn sub_group_size(function: Value, declared: &[String]) -> Option<u32> {
    let first = |kind| numbers(function, kind)?.first().copied();
    let shuffles = || declared.iter().any(|name| name.contains("intel_sub_group_"));
    let row = || first("reqd_work_group_size").filter(|side| matches!(side, 8 | 16) && shuffles());
    first("intel_reqd_sub_group_size").or_else(row)
}

fn local_bytes(reached: &[Value]) -> u64 {
    let locals = reached.iter().filter(|global| global.is_variable() && global.ty().address_space() == LOCAL);
    locals.fold(0, |end: u64, variable| {
        let size = variable.module().size_of(variable.content_type());
        end.checked_next_multiple_of(variable.alignment().max(1).into()).unwrap_or(end).saturating_add(size)
    })
}

/// The arrays and structs of one function.
fn frame_bytes(function: Value) -> u64 {
    if function.is_declaration() {
        return 0;
    }
    let slots = function.entry().instructions().into_iter().filter(|slot| slot.is(Opcode::LLVMAlloca));
    let aggregates = slots.map(Value::allocated_type).filter(|ty| ty.is_array() || ty.is_struct());
    aggregates.map(|ty| function.module().size_of(ty)).fold(0, u64::saturating_add)
}

fn numbers(kernel: Value, attribute: &str) -> Option<Vec<u32>> {
    kernel.description(attribute)?.into_iter().map(|number| number.as_unsigned()?.try_into().ok()).collect()
}

fn attributes(kernel: Value) -> String {
    let with_numbers = ["work_group_size_hint", "reqd_work_group_size", "intel_reqd_sub_group_size"].map(|name| {
        let numbers: Vec<_> = numbers(kernel, name)?.iter().map(u32::to_string).collect();
        Some(format!("{name}({})", numbers.join(",")))
    });
    let all: Vec<_> = [type_hint(kernel)].into_iter().chain(with_numbers).flatten().collect();
    all.join(" ")
}

fn type_hint(kernel: Value) -> Option<String> {
    let [example, signed] = kernel.description("vec_type_hint")?[..] else { return None };
    let (ty, scalar) = (example.ty(), example.ty().scalar());
    let name = match (scalar.is_float(), scalar.bits()) {
        (true, 16) => "half",
        (true, 32) => "float",
        (true, _) => "double",
        (false, 8) => "char",
        (false, 16) => "short",
        (false, 32) => "int",
        (false, _) => "long",
    };
    let sign = if scalar.is_int() && signed.is_zero() { "u" } else { "" };
    let length = if ty.is_vector() { ty.length().to_string() } else { String::new() };
    Some(format!("vec_type_hint({sign}{name}{length})"))
}
