//! Gives loads and stores the shapes that GPUs have: a power of two of up to 16 bytes, aligned to its size.

use ferrocl_llvm::{Builder, Machine, Module, Type, Value};
use ferrocl_spmd::intrinsic_name;

use super::bits::{lanes, regroup};
use super::scalarize::part_types;
use crate::vulkan::memory::ordering::{is_invariant, mark_invariant};

const WIDEST: u64 = 16;

/// Joins neighbouring accesses into vectors. A GPU's own compiler knows less of their alignment.
pub fn combine(function: Value, machine: &Machine) {
    machine.optimize_function(function, "early-cse,infer-alignment,load-store-vectorizer");
    // A run with a gap gets a mask, which is a constant.
    for call in function.instructions().into_iter().filter(|&at| intrinsic_name(at).as_deref() == Some("masked.load")) {
        let (builder, element) = (Builder::before(call), call.ty().element());
        let mut all = call.operand(2);
        for (index, is_loaded) in (0..).zip(lanes(&builder, call.operand(1))) {
            if !is_loaded.is_zero() {
                let address = builder.offset_by(call.operand(0), i64::from(index * element.bits() / 8));
                all = builder.with_lane(all, builder.load(element, address), index);
            }
        }
        call.replace_and_erase(all);
    }
}

/// What is left of an alignment at an offset.
pub fn alignment_at(alignment: u64, offset: u64) -> u64 {
    1 << (alignment | offset).trailing_zeros()
}

/// The offsets and types of the accesses that move so many bytes. They keep the type of `element` where they can.
pub fn pieces(element: Type, bytes: u64, alignment: u64) -> Vec<(u64, Type)> {
    let context = element.context();
    let element = if element.is_pointer() { context.int(64) } else { element };
    let (mut all, mut offset) = (Vec::new(), 0);
    while offset < bytes {
        let bits = 8 * alignment_at(alignment, offset).min(WIDEST).min(1 << (bytes - offset).ilog2()) as u32;
        let is_kept = [32, 64].contains(&element.bits()) && element.bits() <= bits;
        let lane = if is_kept { element } else { context.int(bits.min(32)) };
        all.push((offset, if lane.bits() == bits { lane } else { lane.vector(bits / lane.bits()) }));
        offset += u64::from(bits / 8);
    }
    all
}

/// The scalars and vectors of a type, with their offsets.
fn fields(module: Module, ty: Type, offset: u64) -> Vec<(u64, Type)> {
    if !ty.is_struct() && !ty.is_array() {
        return vec![(offset, ty)];
    }
    let member = |index| fields(module, ty.member(index), offset + module.offset_of(ty, index));
    (0..ty.length() as u32).flat_map(member).collect()
}

/// Calls `access` with the type of each field, and the types and addresses of its pieces.
fn each_field(at: Value, ty: Type, pointer: Value, mut access: impl FnMut(Type, Vec<Type>, Vec<Value>)) {
    let builder = Builder::before(at);
    for (start, field) in fields(builder.module(), ty, 0) {
        let (bytes, alignment) = (builder.module().stored_size_of(field), alignment_at(at.alignment().into(), start));
        let placed = |(offset, piece): (u64, Type)| (piece, builder.offset_by(pointer, (start + offset) as i64));
        let (types, addresses) = pieces(field.scalar(), bytes, alignment).into_iter().map(placed).unzip();
        access(field, types, addresses);
    }
}

/// Writes the accesses that stand for a load, and gives the parts of its value.
pub fn load(at: Value) -> Vec<Value> {
    let (builder, mut parts) = (Builder::before(at), Vec::new());
    each_field(at, at.ty(), at.operand(0), |field, types, addresses| {
        let load = |(ty, address): (Type, Value)| {
            let load = builder.load(ty, address).aligned(ty.bits() / 8);
            load.set_volatile(at.is_volatile());
            if is_invariant(at) { mark_invariant(load) } else { load }
        };
        let loaded: Vec<_> = types.into_iter().zip(addresses).map(load).collect();
        parts.extend(regroup(&builder, &loaded, &part_types(field)));
    });
    parts
}

pub fn store(at: Value, mut parts: &[Value]) {
    let builder = Builder::before(at);
    each_field(at, at.operand(0).ty(), at.operand(1), |field, types, addresses| {
        let own = parts.split_off(..part_types(field).len()).expect("each field has its parts");
        for (value, address) in regroup(&builder, own, &types).into_iter().zip(addresses) {
            builder.store(value, address).aligned(value.ty().bits() / 8).set_volatile(at.is_volatile());
        }
    });
}
