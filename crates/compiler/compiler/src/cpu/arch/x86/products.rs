//! Keeps the high part of a 64-bit product from becoming `pmulhw`.
//!
//! LLVM 22 selects that for a shifted product of two `short`s that is narrowed to 16 bits. It shifts the rest in with
//! zeros, which is right only for a product of 32 bits: `(short)((long)a * b >> 20)` loses its sign.

use std::collections::HashSet;

use ferrocl_llvm::{Module, Opcode, Value};

use crate::middle::prepare::fence::fence_result;

pub fn hide_high_parts(module: Module) {
    for shift in module.instructions().filter(|&at| is_high_part(at) && may_be_narrowed(at)) {
        // With the fence after these, `mul_hi` of 32-bit integers keeps its short form.
        let users = shift.users();
        if users.iter().all(|user| user.is(Opcode::LLVMTrunc) && user.ty().scalar().bits() == 32) {
            users.into_iter().for_each(fence_result);
        } else {
            fence_result(shift);
        }
    }
}

fn is_high_part(at: Value) -> bool {
    let is_shift = matches!(at.opcode(), Some(Opcode::LLVMLShr | Opcode::LLVMAShr));
    if !is_shift || !at.ty().is_vector() || at.ty().scalar().bits() != 64 {
        return false;
    }
    // A fast division or a hash has a factor that no `short` holds.
    let is_long = |factor: Value| {
        let first = factor.is_constant().then(|| factor.member(0)?.as_int()).flatten();
        first.is_some_and(|number| number.unsigned_abs() > u16::MAX.into())
    };
    let product = at.operand(0);
    product.is(Opcode::LLVMMul) && !product.operands().any(is_long)
}

/// Whether the value leads to a `short` or a `char`, or to a product, whose factors instruction selection narrows by
/// itself. No other needs a fence, which AVX-512 cannot always take apart into lanes.
fn may_be_narrowed(value: Value) -> bool {
    const MOST_FOLLOWED: usize = 64;
    let (mut pending, mut seen) = (value.users(), HashSet::new());
    while let Some(user) = pending.pop() {
        let is_integers = user.ty().is_vector() && user.ty().scalar().is_int() && !user.ty().scalar().is_bool();
        if is_integers && seen.insert(user) {
            if user.ty().scalar().bits() < 32 || user.is(Opcode::LLVMMul) || seen.len() > MOST_FOLLOWED {
                return true;
            }
            pending.extend(user.users());
        }
    }
    false
}
