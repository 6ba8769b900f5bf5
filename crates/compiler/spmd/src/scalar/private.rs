//! Moves private arrays from the stack to the arena, during normalization. Each work-item of a gang needs its own, and
//! they must outlast the regions.
//!
//! For vector code, an array whose address does not escape is interleaved: the same element of neighbouring work-items
//! lies side by side, so that a uniform index makes one vector access. Any other lies whole, one work-item's after
//! another's. Arrays that are never alive together share their memory.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Builder, Opcode, Value, pipeline};
use rustc_hash::FxHashSet;

use super::lifetimes::Lifetimes;
use super::offsets::Offsets;
use crate::analysis::alignment::Placement;
use crate::analysis::effect::{Effect, datum_of, effect, pointer_of};
use crate::applied;
use crate::arena::{ALIGNMENT, Arena, LARGEST_VECTOR_ARRAYS};

/// In bytes. Sharing a smaller array saves next to nothing.
const SMALLEST_SHARED: u64 = 64;

struct Array {
    alloca: Value,
    size: u64,
    uses: Uses,
    /// The unit of interleaving, or none if the array lies whole.
    element: Option<u64>,
}

pub fn lay_out(function: Value, arena: &mut Arena, is_scalar_form: bool) {
    let describe = |alloca: Value| {
        let count = alloca.operand(0).as_unsigned().expect("the linker refuses arrays of a variable size");
        let size = function.module().size_of(alloca.allocated_type()).saturating_mul(count).max(1);
        let uses = Uses::of(alloca);
        let may_interleave = !is_scalar_form && size <= LARGEST_VECTOR_ARRAYS && pipeline::allows("interleave-arrays");
        let element = if may_interleave { uses.element_size() } else { None };
        Array { alloca, size, uses, element }
    };
    let arrays = function.instructions().into_iter().filter(|at| at.is(Opcode::LLVMAlloca)).map(describe).collect();
    let groups = share(arrays, function);
    let hints: FxHashSet<_> = groups.iter().flatten().flat_map(|array| array.uses.hints.iter().copied()).collect();
    for hint in hints {
        hint.erase();
    }
    for sharers in groups {
        let size = sharers.iter().map(|array| array.size).fold(1, u64::max);
        match sharers[0].element {
            Some(element) => {
                let start = arena.reserve(size, element);
                for array in &sharers {
                    interleave(&array.uses, start, element, arena);
                }
            }
            None => place_whole(&sharers, size, arena),
        }
    }
}

/// Groups the arrays that can take the same memory. They must be laid out alike, so that each byte stays with one
/// work-item: its neighbour may still be using the other array.
fn share(arrays: Vec<Array>, function: Value) -> Vec<Vec<Array>> {
    let large = arrays.iter().filter(|array| array.size >= SMALLEST_SHARED).count();
    let lifetimes =
        if large > 1 && pipeline::allows("share-arrays") { Lifetimes::of(function) } else { Lifetimes::default() };
    let mut groups: Vec<Vec<Array>> = Vec::new();
    for array in arrays {
        let suits = |other: &Array| {
            other.size.min(array.size) >= SMALLEST_SHARED
                && other.element == array.element
                && lifetimes.are_disjoint(other.alloca, array.alloca)
        };
        match groups.iter_mut().find(|group| group.iter().all(suits)) {
            Some(group) => group.push(array),
            None => groups.push(vec![array]),
        }
    }
    groups
}

struct Uses {
    /// The array, and all pointers made from it.
    pointers: FxHashSet<Value>,
    accesses: Vec<Value>,
    hints: Vec<Value>,
    escapes: bool,
}

impl Uses {
    fn of(array: Value) -> Self {
        use Opcode::*;
        let mut uses =
            Self { pointers: FxHashSet::from_iter([array]), accesses: Vec::new(), hints: Vec::new(), escapes: false };
        let mut pending = vec![array];
        while let Some(pointer) = pending.pop() {
            for user in pointer.users() {
                match (user.opcode(), effect(user)) {
                    (Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect), _)
                        if user.ty().is_pointer() =>
                    {
                        if uses.pointers.insert(user) {
                            pending.push(user);
                        }
                    }
                    (_, Effect::Load | Effect::Store) if datum_of(user) != pointer => uses.accesses.push(user),
                    (_, Effect::Hint) => uses.hints.push(user),
                    _ => uses.escapes = true,
                }
            }
        }
        let is_foreign =
            |operand: Value| operand.ty().is_pointer() && !operand.is_undefined() && !uses.pointers.contains(&operand);
        uses.escapes |= uses.pointers.iter().any(|pointer| pointer.operands().any(is_foreign));
        uses
    }

    /// The unit of interleaving: no access may straddle two.
    fn element_size(&self) -> Option<u64> {
        let size = |&access: &Value| {
            let (ty, module) = (datum_of(access).ty(), access.block().function().module());
            let alignment = Placement::of(pointer_of(access)).alignment;
            Some(module.size_of(ty)).filter(|&size| ty.is_scalar() && size.is_power_of_two() && size <= alignment)
        };
        self.accesses
            .iter()
            .map(size)
            .try_fold(1, |largest: u64, size| Some(largest.max(size?)))
            .filter(|_| !self.escapes)
    }
}

fn interleave(uses: &Uses, start: u64, element: u64, arena: &Arena) {
    applied::record(arena.pointer.parent_function().module(), Optimization::InterleavedArrays);
    let ty = arena.offset_type();
    let mut offsets = Offsets::new(ty);
    for &access in &uses.accesses {
        let (offset, builder) = (offsets.of(pointer_of(access)), Builder::before(access));
        let size = builder.module().size_of(datum_of(access).ty());
        let within = if size == element { ty.zero() } else { builder.and(offset, ty.constant(element as i64 - 1)) };
        let row = builder.add(builder.sub(offset, within), ty.constant(start as i64));
        let address = builder.offset(arena.address(&builder, row, element), within);
        access.set_operand(access.is(Opcode::LLVMStore).into(), address);
        access.aligned(size as u32);
        access.keep_only_location();
    }
}

fn place_whole(sharers: &[Array], size: u64, arena: &mut Arena) {
    let alignment = u64::from(sharers.iter().map(|array| array.alloca.alignment()).fold(1, u32::max));
    let slack = if alignment > ALIGNMENT { alignment } else { 0 };
    let size = (size + slack).next_multiple_of(alignment.min(ALIGNMENT));
    let start = arena.reserve(size, alignment.min(ALIGNMENT));
    for array in sharers {
        let builder = Builder::before(array.alloca);
        let mut address = arena.address(&builder, arena.offset_type().constant(start as i64), size);
        if slack > 0 {
            let number = builder.reinterpret(address, builder.context().int(64));
            let padding = builder.and(builder.sub(number.ty().zero(), number), number.ty().constant(slack as i64 - 1));
            address = builder.offset(address, padding);
        }
        array.alloca.replace_and_erase(address);
    }
}
