//! Turns `memcpy`, `memmove` and `memset` into loads and stores: a run of them if they are few, and otherwise a loop.

use ferrocl_llvm::{Builder, Opcode, Place, Type, Value};
use ferrocl_spmd::{either, intrinsic_name, repeat};

use super::accesses::pieces;
use super::bits::as_integer;
use super::with_control_flow;

const LONGEST_RUN: u64 = 32;

struct Transfer {
    target: Value,
    /// A pointer, or the byte to fill with.
    source: Value,
    is_volatile: bool,
}

pub fn expand(function: Value) {
    for call in function.instructions() {
        let Some(name) = intrinsic_name(call).filter(|name| name.starts_with("mem")) else { continue };
        let copy =
            Transfer { target: call.operand(0), source: call.operand(1), is_volatile: !call.operand(3).is_zero() };
        let claimed = |index| call.attribute_value(Place::Parameter(index), "align").unwrap_or(1);
        let alignment = if copy.is_fill() { claimed(0) } else { claimed(0).min(claimed(1)) }.min(16);
        let (length, word) = (call.operand(2), function.context().int(32));
        match length.as_unsigned() {
            Some(bytes) if bytes / alignment <= LONGEST_RUN => {
                copy.in_a_run(&Builder::before(call), &pieces(word, bytes, alignment));
            }
            bytes => {
                let step = 1 << (alignment | bytes.unwrap_or(1)).trailing_zeros();
                let ty = pieces(word, step, step)[0].1;
                with_control_flow(call, |builder| copy.in_a_loop(builder, length, ty, name == "memmove"));
            }
        }
        call.erase();
    }
}

impl Transfer {
    fn is_fill(&self) -> bool {
        !self.source.ty().is_pointer()
    }

    fn read(&self, builder: &Builder, ty: Type, offset: Value) -> Value {
        if self.is_fill() {
            return builder.bitcast(builder.splat(self.source, ty.bits() / 8), ty);
        }
        let load = builder.load(ty, builder.offset(self.source, offset)).aligned(ty.bits() / 8);
        load.set_volatile(self.is_volatile);
        load
    }

    fn write(&self, builder: &Builder, value: Value, offset: Value) {
        let store = builder.store(value, builder.offset(self.target, offset));
        store.aligned(value.ty().bits() / 8).set_volatile(self.is_volatile);
    }

    /// All is read first, so the two may overlap.
    fn in_a_run(&self, builder: &Builder, pieces: &[(u64, Type)]) {
        let offset = |bytes: u64| builder.context().i64(bytes as i64);
        let values: Vec<_> = pieces.iter().map(|&(at, ty)| (at, self.read(builder, ty, offset(at)))).collect();
        for (at, value) in values {
            self.write(builder, value, offset(at));
        }
    }

    fn in_a_loop(&self, builder: &Builder, length: Value, ty: Type, may_overlap: bool) {
        let step = i64::from(ty.bits() / 8);
        let backwards = may_overlap.then(|| {
            let [source, target] = [self.source, self.target].map(|pointer| as_integer(builder, pointer));
            builder.below(source, target)
        });
        let body = |done: Value| {
            let from_end = || builder.sub(builder.sub(length, done), length.ty().constant(step));
            let offset = backwards.map_or(done, |backwards| builder.select(backwards, from_end(), done));
            let offset = builder.cast(Opcode::LLVMZExt, offset, builder.context().int(64));
            self.write(builder, self.read(builder, ty, offset), offset);
        };
        either(builder, builder.is_not_zero(length), |has_bytes| {
            if has_bytes {
                repeat(builder, length, step, body);
            }
            Vec::new()
        });
    }
}
