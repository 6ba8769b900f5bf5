//! Accesses memory through *cells*: the elements of an array, whose type may not be that of the access.
//!
//! A wider access takes several cells, and a narrower one some bits of a cell. Other work-items may own the other bits,
//! so outside private memory a narrow store is atomic.

use ferrocl_abi::vulkan::Abilities;
use ferrocl_llvm::{Builder, Opcode, Type, Value};

use super::access::{self, Access, Kind};
use super::atomics::{RELAXED, update_in_a_loop, updated};
use super::pools;
use crate::vulkan::legalize::bits::{as_integer, regroup};

pub struct Cells<'a> {
    pub ty: Type,
    /// The scope of those who share the memory. None if it is private.
    pub sharers: Option<u32>,
    /// Writes the address of the cell that lies so many after the access's first.
    pub address: &'a dyn Fn(&Builder, u32) -> Value,
    /// The 32-bit number of the access's first byte within its cell.
    pub first_byte: Value,
}

impl Cells<'_> {
    /// Replaces an access. An atomic one to shared memory is no wider than the cells.
    pub fn rewrite(&self, at: Value, mut access: Access) {
        if self.sharers.is_none() {
            access.atomic = None;
        }
        let old = if access.ty().bits() < self.ty.bits() { self.part(at, access) } else { self.whole(at, access) };
        access::replace(at, old);
    }

    fn whole(&self, at: Value, access: Access) -> Option<Value> {
        let builder = Builder::before(at);
        let cell =
            |index: u32, kind| Access { kind, pointer: (self.address)(&builder, index), ..access }.write(&builder);
        if access.atomic.is_some() {
            return cell(0, access.kind);
        }
        let count = access.ty().bits() / self.ty.bits();
        let (old, new) = match access.kind {
            Kind::Store(value) => (None, value),
            kind => {
                let cells: Vec<_> = (0..count).filter_map(|index| cell(index, Kind::Load(self.ty))).collect();
                let old = regroup(&builder, &cells, &[access.ty()])[0];
                (Some(old), updated(&builder, kind, old))
            }
        };
        if access.writes() {
            for (index, value) in (0..).zip(regroup(&builder, &[new], &vec![self.ty; count as usize])) {
                cell(index, Kind::Store(value));
            }
        }
        old
    }

    /// The cells are integers.
    fn part(&self, at: Value, access: Access) -> Option<Value> {
        let (builder, ty) = (Builder::before(at), access.ty());
        let shift = builder.resize(builder.shl(self.first_byte, at.context().i32(3)), self.ty, false);
        let extract = |builder: &Builder, cell| {
            builder.bitcast(builder.resize(builder.lshr(cell, shift), at.context().int(ty.bits()), false), ty)
        };
        let with_update = |builder: &Builder, cell| {
            let new = builder.freeze(as_integer(builder, updated(builder, access.kind, extract(builder, cell))));
            let placed = |bits| builder.shl(builder.resize(bits, self.ty, false), shift);
            builder.or(builder.and(cell, builder.not(placed(new.ty().constant(-1)))), placed(new))
        };
        let load = Access { kind: Kind::Load(self.ty), pointer: (self.address)(&builder, 0), ..access };
        let cell = match self.sharers.filter(|_| access.writes()) {
            Some(scope) => {
                update_in_a_loop(at, Access { atomic: access.atomic.or(Some((RELAXED, scope))), ..load }, with_update)
            }
            None => {
                let cell = load.write(&builder)?;
                if access.writes() {
                    Access { kind: Kind::Store(with_update(&builder, cell)), ..load }.write(&builder);
                }
                cell
            }
        };
        Some(extract(&Builder::before(at), cell))
    }
}

/// Makes a word of each access to global memory that is narrower than the GPU can address, or than its atomics.
pub fn widen_global(function: Value, abilities: Abilities) {
    let (context, word) = (function.context(), function.context().int(32));
    let is_too_narrow = |at: &Value| {
        Access::of(*at).filter(|access| pools::element_of(access.pointer).is_none()).is_some_and(|access| {
            let ability = if access.ty().bits() == 8 { Abilities::STORAGE_8 } else { Abilities::STORAGE_16 };
            access.ty().bits() < 32 && (access.atomic.is_some() || !abilities.contains(ability))
        })
    };
    for at in function.instructions().into_iter().filter(is_too_narrow).collect::<Vec<_>>() {
        let (builder, access) = (Builder::before(at), Access::of(at).expect("it was an access"));
        let address = as_integer(&builder, access.pointer);
        let aligned = builder.cast(Opcode::LLVMIntToPtr, builder.and(address, context.i64(-4)), access.pointer.ty());
        let first_byte = builder.and(builder.resize(address, word, false), context.i32(3));
        Cells { ty: word, sharers: Some(context.sync_scope("device")), address: &|_, _| aligned, first_byte }
            .rewrite(at, access);
    }
}
