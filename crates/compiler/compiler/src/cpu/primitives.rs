//! Gives the primitives of the built-in functions their meaning on a CPU. The vectorizer does those that join lanes.

use std::mem::offset_of;

use ferrocl_abi::code::NARROW_LIMIT;
use ferrocl_abi::launch::Launch;
use ferrocl_llvm::{Builder, Opcode, Value};
use ferrocl_spmd::primitive;

use super::item::{Input, Item, LARGEST_GROUP};
use crate::middle::primitives::name_of;
use crate::portable::{LOCAL, PRIVATE};

const OFFSET: usize = offset_of!(Launch, global_offset);
pub const GLOBAL_SIZE: usize = offset_of!(Launch, global_size);
const LOCAL_SIZE: usize = offset_of!(Launch, local_size);
const GROUPS: usize = offset_of!(Launch, groups);
const DIMENSIONS: usize = offset_of!(Launch, dimensions);
const PRIVATE_OFFSET: usize = offset_of!(Launch, private_offset);
const MEMORY_SIZE: usize = offset_of!(Launch, memory_size);

/// The offsets of the fields of the launch record that primitives read.
pub fn fields() -> impl Iterator<Item = usize> {
    let triples =
        [OFFSET, GLOBAL_SIZE, LOCAL_SIZE, GROUPS].into_iter().flat_map(|first| [first, first + 8, first + 16]);
    triples.chain([DIMENSIONS, PRIVATE_OFFSET, MEMORY_SIZE])
}

/// `sizes` are those of a tile.
pub fn lower(item: &Item, sizes: [Option<u32>; 3]) {
    for call in item.function.instructions() {
        let Some(name) = call.callee().and_then(name_of) else { continue };
        let builder = Builder::before(call);
        if let Some(value) = position(item, &builder, &name, call, sizes).or_else(|| other(item, &builder, &name, call))
        {
            call.replace_and_erase(value);
        }
    }
}

fn position(item: &Item, builder: &Builder, name: &str, call: Value, sizes: [Option<u32>; 3]) -> Option<Value> {
    let (context, version) = (builder.context(), item.unit.version);
    let dimension = call.arguments().first()?.as_unsigned().filter(|&dimension| dimension < 3)? as usize;
    let is_unused = version.facts.one_dimensional && dimension > 0;
    let widened = |value| builder.resize(value, call.ty(), false);
    // The mask costs nothing, and tells the optimizer that the number fits an `int`.
    let bounded =
        |value: Value| if version.facts.narrow { builder.and(value, context.i64(i32::MAX.into())) } else { value };
    let field = |first: usize| item.get(Input::Field(first + 8 * dimension));
    let enqueued = || {
        version
            .facts
            .local_size
            .or(item.unit.kernel.required_local_size)
            .map(|sizes| context.i64(sizes[dimension].into()))
    };
    let small = |value| builder.and(value, context.i64(i64::from(2 * LARGEST_GROUP - 1)));
    let id = |origin, limit| match sizes[dimension] {
        Some(1) => origin,
        _ => primitive::id(builder, dimension, origin, limit),
    };
    Some(match name {
        "global_id" | "local_id" | "group_id" | "global_offset" if is_unused => context.i64(0),
        "global_size" | "local_size" | "enqueued_local_size" | "num_groups" if is_unused => context.i64(1),
        "global_id" if version.facts.narrow => {
            widened(id(builder.resize(item.get(Input::Origin(dimension)), context.int(32), false), NARROW_LIMIT as u32))
        }
        "global_id" => {
            builder.add(item.get(Input::Origin(dimension)), widened(id(context.i32(0), ferrocl_spmd::MOST_ITEMS)))
        }
        "local_id" => widened(id(context.i32(0), sizes[dimension].unwrap_or(LARGEST_GROUP))),
        "group_id" => bounded(item.get(Input::Tile(dimension))),
        "global_size" => bounded(field(GLOBAL_SIZE)),
        "local_size" if !item.unit.kernel.uniform_groups && version.facts.local_size.is_none() => {
            small(widened(item.get(Input::Size(dimension))))
        }
        "local_size" | "enqueued_local_size" => enqueued().unwrap_or_else(|| small(field(LOCAL_SIZE))),
        "num_groups" => bounded(field(GROUPS)),
        "global_offset" => bounded(field(OFFSET)),
        _ => return None,
    })
}

fn other(item: &Item, builder: &Builder, name: &str, call: Value) -> Option<Value> {
    let context = builder.context();
    let field = |offset| item.get(Input::Field(offset));
    let distance = || {
        let [pointer, start] =
            [call.operand(0), item.get(Input::Memory)].map(|pointer| builder.reinterpret(pointer, context.int(64)));
        builder.sub(pointer, start)
    };
    let truth = |condition| builder.resize(condition, call.ty(), false);
    Some(match name {
        "work_dim" if item.unit.version.facts.one_dimensional => context.i32(1),
        "work_dim" => builder.resize(field(DIMENSIONS), call.ty(), false),
        "variables" => item.get(Input::Variables),
        "group_scratch" => item.get(Input::Local(item.scratch?)),
        // The type tells, even of a pointer into the memory of another thread.
        "is_local" | "is_private" if call.operand(0).is(Opcode::LLVMAddrSpaceCast) => {
            let (source, space) = (call.operand(0).operand(0), if name == "is_local" { LOCAL } else { PRIVATE });
            truth(if source.ty().address_space() == space { builder.is_not_zero(source) } else { context.bool(false) })
        }
        "is_local" => truth(builder.below(distance(), field(PRIVATE_OFFSET))),
        "is_private" => {
            let start = field(PRIVATE_OFFSET);
            truth(builder.below(builder.sub(distance(), start), builder.sub(field(MEMORY_SIZE), start)))
        }
        "clock" => builder.intrinsic("llvm.readcyclecounter", &[], &[]),
        "service" => {
            let launch = item.get(Input::Launch);
            let serve = builder.load(launch.ty(), builder.offset_by(launch, offset_of!(Launch, serve) as i64));
            builder.call_pointer(serve, call.ty(), &[launch, call.operand(0), call.operand(1)])
        }
        _ => return None,
    })
}
