//! Prints calls, for `ferrocl profile --calls`: objects by short names, constants by theirs, and what pointers point to.
//!
//! A parameter's name in the table of functions says how it is shown. The driver may have refused the arguments, so all
//! memory is read through [`memory`].

mod constants;
mod names;

use std::env;
use std::io::{self, Write};
use std::sync::LazyLock;

use ferrocl::Code;
use opencl_sys::{CL_EVENT_COMMAND_EXECUTION_STATUS, CL_MEM_HOST_PTR, CL_PROGRAM_BINARIES, CL_QUEUE_PROPERTIES};

use self::constants::{CHOICES, STATUSES, choice, find, flags};
use crate::call::{Call, Shape};
use crate::record::{CALLS_VARIABLE, Class};
use crate::{kernels, memory, values};

/// In characters and in items.
const LONGEST_TEXT: usize = 200;
const LONGEST_LIST: u64 = 32;
const LONGEST_VALUE: u64 = 4096;

pub fn is_wanted() -> bool {
    static WANTED: LazyLock<bool> = LazyLock::new(|| env::var_os(CALLS_VARIABLE).is_some());
    *WANTED
}

/// Gives a new object its name.
pub fn name(class: Class, handle: u64, bytes: u64) {
    match class {
        _ if !is_wanted() => {}
        Class::SvmAllocation => drop(names::give("svm", handle, bytes)),
        Class::UsmAllocation => drop(names::give("usm", handle, bytes)),
        _ => drop(names::give(&class.noun().replace(' ', "_"), handle, 0)),
    }
}

pub fn call(call: &Call) {
    if !is_wanted() {
        return;
    }
    let describe = |(&(name, shape), &word): (&(&str, Shape), &u64)| {
        let text = match shape {
            _ if name == "error" || name.starts_with('_') => return None,
            Shape::Pointer if word == 0 => "NULL".into(),
            Shape::Pointer => pointer(call, name, word).unwrap_or_else(|| format!("{word:#x} (invalid)")),
            _ => number(call, name, shape, word),
        };
        Some(format!("{name}={text}"))
    };
    let arguments: Vec<_> = call.function.parameters.iter().zip(call.arguments).filter_map(describe).collect();
    let outcome = match (call.function.result, call.code.map(Code)) {
        (Shape::Nothing, _) => String::new(),
        (Shape::Signed, Some(code)) => format!(" = {code}"),
        (_, Some(code)) => format!(" = {}, {code}", result(call)),
        (_, None) => format!(" = {}", result(call)),
    };
    let line = format!("{}({}){outcome}\n", call.function.name, arguments.join(", "));
    // There is nobody to tell if standard error is closed.
    let _ = io::stderr().write_all(line.as_bytes());
}

fn result(call: &Call) -> String {
    match call.function.name {
        _ if call.result == 0 => "NULL".into(),
        name if name.contains("FunctionAddress") => "<function>".into(),
        name if name.starts_with("clEnqueueMap") => names::of_address(call.result),
        _ => object(call.result),
    }
}

fn number(call: &Call, name: &str, shape: Shape, word: u64) -> String {
    let function = call.function.name;
    match name {
        "flags" if function.contains("Map") => flags(constants::MAP_FLAGS, word),
        "flags" if function.contains("Migrate") => flags(constants::MIGRATION_FLAGS, word),
        "flags" => flags(constants::MEMORY_FLAGS, word),
        "device_type" => flags(constants::DEVICE_TYPES, word),
        "properties" => flags(constants::QUEUE_FLAGS, word),
        "query" => constants::query(word),
        "blocking" | "normalized" | "enable" => (word != 0).to_string(),
        "addressing" | "filter" | "image_type" | "create_type" => choice(CHOICES, word),
        "status" if word as i32 >= 0 => choice(STATUSES, word),
        "index" => match kernels::parameter(call.get("kernel"), word) {
            Some((name, _)) if !name.is_empty() => format!("{word} {name:?}"),
            _ => word.to_string(),
        },
        _ if shape == Shape::Signed => (word as i32).to_string(),
        _ => word.to_string(),
    }
}

/// None if it cannot be read.
fn pointer(call: &Call, name: &str, address: u64) -> Option<String> {
    let list = |count: u64, show: &dyn Fn(u64) -> String| {
        let items: Vec<_> = memory::words(address, count.min(LONGEST_LIST) as usize)?.into_iter().map(show).collect();
        Some(format!("[{}{}]", items.join(", "), if count > LONGEST_LIST { ", ..." } else { "" }))
    };
    let plain = |number: u64| number.to_string();
    let count = |names: &[&str]| names.iter().map(|name| call.get(name)).max().unwrap_or(0);
    let is_answer = call.function.position("room").is_some();
    let filled = || memory::half_word(call.get("found")).map_or(u64::MAX, u64::from).min(call.get("room"));
    Some(match name {
        "found" | "needed" | "new_event" | "marker" | "value" | "platforms" | "devices" | "kernels"
            if !call.has_succeeded() && (is_answer || matches!(name, "new_event" | "marker")) =>
        {
            "<unset>".into()
        }
        "platform" | "device" => names::of_any(name, address),
        "context" | "queue" | "buffer" | "src_buffer" | "dst_buffer" | "image" | "src_image" | "dst_image" | "pipe"
        | "memory" | "sampler" | "program" | "kernel" | "event" | "command_buffer" => object(address),
        "platforms" => list(filled(), &|handle| names::of_any("platform", handle))?,
        "devices" => {
            list(if is_answer { filled() } else { call.get("device_count") }, &|it| names::of_any("device", it))?
        }
        "kernels" => list(filled(), &object)?,
        "waits" => list(call.get("wait_count"), &object)?,
        "events" | "memories" | "headers" | "inputs" | "queues" => {
            list(count(&["count", "memory_count", "header_count", "input_count", "queue_count"]), &object)?
        }
        "pointers" => list(call.get("count"), &names::of_address)?,
        "lengths" | "sizes" => list(count(&["count", "device_count"]), &plain)?,
        "global_offset" | "global_size" | "local_size" => list(call.get("work_dim").min(3), &plain)?,
        _ if name == "region" || name.ends_with("origin") => list(3, &plain)?,
        "new_event" | "marker" => object(memory::words(address, 1)?[0]),
        "found" | "object_type" | "object_name" => memory::half_word(address)?.to_string(),
        "needed" | "row_pitch" | "slice_pitch" | "device_time" | "host_time" => plain(memory::words(address, 1)?[0]),
        "options" | "kernel_name" | "kernel_names" | "function_name" => format!("{:?}", memory::text(address)?),
        "header_names" => list(call.get("header_count"), &|name| quoted(&memory::text(name).unwrap_or_default()))?,
        "strings" => source(call, memory::words(address, 1)?[0])?,
        "properties" => properties(address)?,
        "format" => {
            let [order, data] =
                [address, address + 4].map(|at| memory::half_word(at).map(|it| choice(CHOICES, it.into())));
            format!("{{{}, {}}}", order?, data?)
        }
        "description" => {
            let (shape, sides) = (choice(CHOICES, memory::half_word(address)?.into()), memory::words(address + 8, 4)?);
            format!("{{{shape}, width={}, height={}, depth={}, layers={}}}", sides[0], sides[1], sides[2], sides[3])
        }
        "create_info" => list(2, &plain)?,
        "pattern" => {
            values::describe("", &memory::bytes(address, call.get("pattern_size").min(LONGEST_VALUE) as usize)?)
        }
        "colour" => values::in_hex(&memory::bytes(address, 16)?),
        "value" if is_answer => answer(call, address)?,
        "value" => argument(call, &memory::bytes(address, call.get("size").min(LONGEST_VALUE) as usize)?),
        "callback" | "function" => "<function>".into(),
        _ => names::of_address(address),
    })
}

fn object(handle: u64) -> String {
    match (names::of(handle), kernels::name(handle)) {
        (Some(name), Some(kernel)) if name.starts_with("kernel") => format!("{name} {kernel:?}"),
        (Some(name), _) => name,
        (None, _) if handle == 0 => "NULL".into(),
        (None, _) => format!("{handle:#x} (unknown)"),
    }
}

fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(LONGEST_TEXT).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}

/// The start of the first string.
fn source(call: &Call, first: u64) -> Option<String> {
    let text = match memory::words(call.get("lengths"), 1).as_deref() {
        Some(&[length]) if length > 0 => {
            String::from_utf8_lossy(&memory::bytes(first, length.min(LONGEST_VALUE) as usize)?).into()
        }
        _ => memory::text(first)?,
    };
    Some(format!("[{}{}]", quoted(&text), if call.get("count") > 1 { ", ..." } else { "" }))
}

fn properties(address: u64) -> Option<String> {
    let mut pairs = Vec::new();
    for at in (0..LONGEST_LIST).map(|index| address + 16 * index) {
        let name = memory::words(at, 1)?[0];
        if name == 0 {
            break;
        }
        let value = match memory::words(at + 8, 1)?[0] {
            handle if find(constants::PLATFORM_QUERIES, name).is_some() => names::of_any("platform", handle),
            bits if name == CL_QUEUE_PROPERTIES.into() => flags(constants::QUEUE_FLAGS, bits),
            number => choice(CHOICES, number),
        };
        pairs.push(format!("{}: {value}", constants::query(name)));
    }
    Some(format!("{{{}}}", pairs.join(", ")))
}

fn argument(call: &Call, bytes: &[u8]) -> String {
    let (_, type_name) = kernels::parameter(call.get("kernel"), call.get("index")).unwrap_or_default();
    match bytes.try_into().map(u64::from_ne_bytes) {
        Ok(handle) if names::of(handle).is_some() || type_name.ends_with('*') => object(handle),
        _ => values::describe(&type_name, bytes),
    }
}

fn answer(call: &Call, address: u64) -> Option<String> {
    let (query, room) = (call.get("query"), call.get("room"));
    let size = memory::words(call.get("needed"), 1).map_or(room, |needed| needed[0].min(room));
    let bytes = memory::bytes(address, size.min(LONGEST_VALUE) as usize)?;
    let is_in = |table| find(table, query).is_some();
    let handles = |show: &dyn Fn(u64) -> String| {
        let all = bytes.as_chunks().0.iter().map(|&handle| u64::from_ne_bytes(handle));
        let all: Vec<_> = all.map(|handle| if handle == 0 { "NULL".into() } else { show(handle) }).collect();
        if all.len() == 1 { all.concat() } else { format!("[{}]", all.join(", ")) }
    };
    let small = <[u8; 4]>::try_from(&*bytes).map(u32::from_ne_bytes);
    Some(match ferrocl::info::describe(query as u32, &bytes).and_then(|(_, value)| value) {
        _ if is_in(constants::DEVICE_QUERIES) => handles(&|handle| names::of_any("device", handle)),
        _ if is_in(constants::PLATFORM_QUERIES) => handles(&|handle| names::of_any("platform", handle)),
        _ if is_in(constants::OBJECT_QUERIES) => handles(&object),
        _ if [CL_MEM_HOST_PTR, CL_PROGRAM_BINARIES].contains(&(query as u32)) => handles(&names::of_address),
        _ if is_in(constants::TEXT_QUERIES) => quoted(&memory::text(address)?),
        Some(ferrocl::info::Value::Text(text)) => quoted(&text),
        Some(value @ ferrocl::info::Value::Names(_)) => quoted(&value.to_string()),
        Some(value) => value.to_string(),
        None => match small {
            Ok(status @ 0..4) if query as u32 == CL_EVENT_COMMAND_EXECUTION_STATUS => choice(STATUSES, status.into()),
            Ok(number) => find(CHOICES, number.into()).map_or((number as i32).to_string(), String::from),
            Err(_) => values::describe(if bytes.len() == 8 { "ulong" } else { "" }, &bytes),
        },
    })
}
