//! Writes the [`Entry`](ferrocl_abi::launch::Entry), which calls the group function for a range of tiles.

use std::mem::offset_of;

use ferrocl_abi::launch::Launch;
use ferrocl_abi::program::ArgumentKind;
use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Builder, Linkage, Place, Type, Value};

use super::arch;
use super::item::{Input, Item};
use super::primitives::GLOBAL_SIZE;

struct Writer<'a> {
    item: &'a Item<'a>,
    builder: Builder,
    launch: Value,
    memory: Value,
}

/// A second group function is the one that runs one work-item at a time.
pub fn write(item: &Item, groups: &[Value], level: CpuLevel) -> Value {
    let (group, context) = (groups[0], groups[0].context());
    let (word, pointer) = (context.int(64), context.pointer(0));
    for &group in groups {
        item.describe_records_of(group);
        group.add_attribute(Place::Function, "noinline", 0);
    }
    item.function.set_linkage(Linkage::LLVMInternalLinkage);
    let ty = context.void().function(&[pointer, word, word, pointer]);
    let entry = group.module().add_function(&format!("ferrocl_entry_{}", item.unit.kernel.name), ty);
    entry.add_attribute(Place::Function, "nounwind", 0);
    let [launch, first, end, memory] = [0, 1, 2, 3].map(|index| entry.parameter(index));
    let writer = Writer { item, builder: context.builder(), launch, memory };
    let builder = &writer.builder;
    let [start, each, done] = ["", "tile", "done"].map(|name| context.append_block(entry, name));

    builder.move_to_end(start);
    let triple = |offset: usize| [0, 8, 16].map(|step| writer.field(word, offset + step));
    let [offsets, totals, sides, counts] =
        [offset_of!(Launch, global_offset), GLOBAL_SIZE, offset_of!(Launch, tile_size), offset_of!(Launch, tiles)]
            .map(triple);
    let steady: Vec<_> = item
        .inputs
        .iter()
        .zip(group.parameters())
        .map(|(&input, parameter)| writer.steady(input, parameter.ty()))
        .collect();
    let plane = builder.udiv(first, counts[0]);
    let firsts = [builder.urem(first, counts[0]), builder.urem(plane, counts[1]), builder.udiv(plane, counts[1])];
    builder.branch(builder.below(first, end), each, done);

    builder.move_to_end(each);
    let number = builder.phi(word, &[(first, start)]);
    let tile = firsts.map(|first| builder.phi(word, &[(first, start)]));
    let before = |dimension: usize| builder.mul(tile[dimension], sides[dimension]);
    let argument = |(&input, steady): (&Input, Option<Value>)| match input {
        Input::Size(at) => builder.resize(
            builder.math("llvm.umin", &[sides[at], builder.sub(totals[at], before(at))]),
            context.int(32),
            false,
        ),
        Input::Origin(at) => builder.add(offsets[at], before(at)),
        Input::Tile(at) => tile[at],
        _ => steady.expect("all other inputs are the same for each tile"),
    };
    let arguments: Vec<_> = item.inputs.iter().zip(steady).map(argument).collect();
    let after = builder.new_block("");
    let calls: Vec<_> = groups.iter().map(|_| builder.new_block("")).collect();
    builder.branch(
        builder.is_not_zero(writer.field(context.int(8), offset_of!(Launch, form))),
        calls[calls.len() - 1],
        calls[0],
    );
    for (&block, &group) in calls.iter().zip(groups) {
        builder.move_to_end(block);
        builder.call(group, &arguments);
        builder.jump(after);
    }
    builder.move_to_end(after);
    let mut carry = word.constant(1);
    for (index, count) in tile.into_iter().zip(counts) {
        let next = builder.add(index, carry);
        let wraps = builder.equal(next, count);
        index.add_incoming(builder.select(wraps, word.zero(), next), after);
        carry = builder.resize(wraps, word, false);
    }
    let next = builder.add(number, word.constant(1));
    number.add_incoming(next, after);
    builder.branch(builder.below(next, end), each, done);

    builder.move_to_end(done);
    arch::fence_non_temporal_stores(builder, level);
    builder.ret(None);
    entry
}

impl Writer<'_> {
    fn field(&self, ty: Type, offset: usize) -> Value {
        self.builder.load(ty, self.builder.offset_by(self.launch, offset as i64))
    }

    /// The value of an input, unless it depends on the tile.
    fn steady(&self, input: Input, ty: Type) -> Option<Value> {
        let (builder, context) = (&self.builder, self.builder.context());
        Some(match input {
            Input::Size(_) | Input::Origin(_) | Input::Tile(_) => return None,
            Input::Arena => {
                builder.offset(self.memory, self.field(context.int(64), offset_of!(Launch, private_offset)))
            }
            Input::Items => {
                let [x, y, z] = [0, 8, 16].map(|step| self.field(ty, GLOBAL_SIZE + step));
                builder.mul(builder.mul(x, y), z)
            }
            Input::Field(offset) => self.field(ty, offset),
            Input::Launch => self.launch,
            Input::Memory => self.memory,
            Input::Variables => self.field(ty, offset_of!(Launch, variables)),
            Input::Local(offset) => builder.reinterpret(builder.offset_by(self.memory, offset as i64), ty),
            Input::Argument(index) => self.argument(index, ty),
            Input::Texels(index) => builder.load(ty, self.argument(index, ty)),
        })
    }

    fn argument(&self, index: usize, ty: Type) -> Value {
        let (builder, context, argument) =
            (&self.builder, self.builder.context(), &self.item.unit.kernel.arguments[index]);
        let address =
            builder.offset_by(self.field(context.pointer(0), offset_of!(Launch, arguments)), argument.offset.into());
        if let Some((structure, (_, alignment))) = self.item.structs[index].zip(self.item.record(index)) {
            let (copy, size) = (builder.alloca(structure).aligned(alignment as u32), context.i64(argument.size.into()));
            builder.intrinsic(
                "llvm.memcpy",
                &[copy.ty(), address.ty(), size.ty()],
                &[copy, address, size, context.bool(false)],
            );
            return builder.reinterpret(copy, ty);
        }
        match argument.kind {
            ArgumentKind::Local => {
                builder.reinterpret(builder.offset(self.memory, builder.load(context.int(64), address).aligned(1)), ty)
            }
            _ => builder.load(ty, address).aligned(1),
        }
    }
}
