//! Gives an access that may lead to several address spaces a form for each, and chooses by the pointer's tag.

use ferrocl_llvm::{Builder, Value};
use ferrocl_spmd::either;

use super::Space;
use super::access::{self, Access};
use super::origins::Origins;
use crate::portable::GLOBAL;
use crate::vulkan::legalize::bits::as_integer;
use crate::vulkan::legalize::with_control_flow;

pub fn split(function: Value) {
    let origins = Origins::new(function);
    let mut generic = Vec::new();
    for (at, access) in function.instructions().into_iter().filter_map(|at| Some((at, Access::of(at)?))) {
        let origin = origins.of(access.pointer);
        let named = Space::ALL.into_iter().filter(|&space| origin.classes[space as usize].is_some());
        let spaces: Vec<_> = named.map(Some).chain(origin.is_global.then_some(None)).collect();
        if spaces.len() > 1 {
            generic.push((at, spaces));
        }
    }
    for (at, spaces) in generic {
        let access = Access::of(at).expect("it was an access");
        let old = with_control_flow(at, |builder| choose(builder, access, &spaces));
        access::replace(at, old);
    }
}

/// None stands for global memory, and comes last.
fn choose(builder: &Builder, access: Access, spaces: &[Option<Space>]) -> Option<Value> {
    let context = builder.context();
    let [Some(space), _, ..] = *spaces else {
        let pointer = builder.reinterpret(access.pointer, context.pointer(spaces[0].map_or(GLOBAL, Space::number)));
        return Access { pointer, ..access }.write(builder);
    };
    let tag = builder.lshr(as_integer(builder, access.pointer), context.i64(Space::TAG_SHIFT));
    let is_there = builder.equal(builder.resize(tag, context.int(32), false), context.i32(space.tag()));
    let arm = |is_there| Vec::from_iter(choose(builder, access, if is_there { &spaces[..1] } else { &spaces[1..] }));
    either(builder, is_there, arm).pop()
}
