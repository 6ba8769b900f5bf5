//! Gives the primitives of the built-in functions their meaning on a CPU. The vectorizer does those that join lanes.

use std::mem::offset_of;

use ferrocl_abi::code::NARROW_LIMIT;
use ferrocl_abi::launch::{Image, Launch};
use ferrocl_abi::program::ArgumentKind;
use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Builder, Module, Value};
use ferrocl_spmd::object_of;
use ferrocl_spmd::primitive::{self, Primitive};

use super::item::{Input, Item, LARGEST_GROUP};

const PREFIX: &str = "__ferrocl_";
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

fn name_of(call: Value) -> Option<String> {
    Some(call.callee()?.name().strip_prefix(PREFIX)?.to_owned())
}

pub fn fold_constants(module: Module, level: CpuLevel, sub_group_size: u32) {
    let estimate_bits = if level == CpuLevel::V4 { 14 } else { 11 };
    let constants = [
        ("has_fma", (level >= CpuLevel::V3).into()),
        ("has_exponents", (level == CpuLevel::V4).into()),
        ("is_gpu", 0),
        ("sub_group_width", sub_group_size),
        ("estimate_bits", estimate_bits),
    ];
    for (name, value) in constants {
        module
            .calls(&format!("{PREFIX}{name}"))
            .into_iter()
            .for_each(|call| call.replace_and_erase(call.ty().constant(value.into())));
    }
    super::elementwise::declare(module);
}

/// Whether the kernel cannot tell which work-group it is in.
pub fn ignores_groups(item: &Item) -> bool {
    let has_equal_groups = item.kernel.uniform_groups || item.version.facts.local_size.is_some();
    let tells = |at: Value| match name_of(at).as_deref() {
        Some("local_id" | "group_id" | "group_scratch") => true,
        Some("local_size") => !has_equal_groups,
        _ => Primitive::of(at).is_some_and(|primitive| primitive != Primitive::Elementwise),
    };
    let is_local = |input: &&Input| match **input {
        Input::Argument(index) => item.kernel.arguments[index].kind == ArgumentKind::Local,
        other => matches!(other, Input::Local(_)),
    };
    // Children that wait for their parent's group need to know where it ends.
    !item.kernel.enqueues
        && !item.inputs.iter().filter(is_local).any(|&input| item.get(input).is_used())
        && !item.function.instructions().into_iter().any(tells)
        && !ferrocl_spmd::may_wait(item.function)
}

pub fn asks_for_id(item: &Item, dimension: u64) -> bool {
    let asks =
        |at: Value| name_of(at).as_deref() == Some("global_id") && at.operand(0).as_unsigned() == Some(dimension);
    item.function.instructions().into_iter().any(asks)
}

/// `sizes` are those of a tile.
pub fn lower(item: &Item, sizes: [Option<u32>; 3]) {
    for call in item.function.instructions() {
        let Some(name) = name_of(call) else { continue };
        let builder = Builder::before(call);
        if let Some(value) = position(item, &builder, &name, call, sizes).or_else(|| other(item, &builder, &name, call))
        {
            call.replace_and_erase(value);
        }
    }
}

fn position(item: &Item, builder: &Builder, name: &str, call: Value, sizes: [Option<u32>; 3]) -> Option<Value> {
    let (context, version) = (builder.context(), item.version);
    let dimension = call.arguments().first()?.as_unsigned().filter(|&dimension| dimension < 3)? as usize;
    let is_unused = version.facts.one_dimensional && dimension > 0;
    let widened = |value| builder.resize(value, call.ty(), false);
    // The mask costs nothing, and tells the optimizer that the number fits an `int`.
    let bounded =
        |value: Value| if version.facts.narrow { builder.and(value, context.i64(i32::MAX.into())) } else { value };
    let field = |first: usize| item.get(Input::Field(first + 8 * dimension));
    let enqueued = || {
        version.facts.local_size.or(item.kernel.required_local_size).map(|sizes| context.i64(sizes[dimension].into()))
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
        "local_size" if !item.kernel.uniform_groups && version.facts.local_size.is_none() => {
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
        "work_dim" if item.version.facts.one_dimensional => context.i32(1),
        "work_dim" => builder.resize(field(DIMENSIONS), call.ty(), false),
        "variables" => item.get(Input::Variables),
        "group_scratch" => item.get(Input::Local(item.scratch?)),
        "is_local" => truth(builder.below(distance(), field(PRIVATE_OFFSET))),
        "is_private" => {
            let start = field(PRIVATE_OFFSET);
            truth(builder.below(builder.sub(distance(), start), builder.sub(field(MEMORY_SIZE), start)))
        }
        "image_format" => {
            let is_image = |&&(index, _): &&(u32, u32)| {
                object_of(call.operand(0)) == Some(item.get(Input::Argument(index as usize)))
            };
            match item.version.facts.image_formats.iter().find(is_image) {
                Some(&(_, format)) => context.i32(format.into()),
                None => builder.load(call.ty(), builder.offset_by(call.operand(0), offset_of!(Image, format) as i64)),
            }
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
