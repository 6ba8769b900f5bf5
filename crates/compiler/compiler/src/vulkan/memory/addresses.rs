//! Writes each address as a base, scaled indices and a constant, with the constant last.
//!
//! A GPU adds a constant within the load, so `a[i - 1]` and `a[i + 1]` can share the rest. Its own compiler cannot find
//! that: SPIR-V does not tell it that `i + 1` never overflows.

use std::collections::HashMap;

use ferrocl_llvm::{Builder, Opcode, Value};
use ferrocl_spmd::{Cfg, gep_terms, put_in_normal_form};

/// An index times a number of bytes.
#[derive(Clone, Copy)]
pub struct Term {
    pub index: Value,
    /// How it is extended to 64 bits.
    pub is_signed: bool,
    pub scale: i64,
}

/// The terms and the constant that a `getelementptr` adds.
pub fn terms(gep: Value) -> (Vec<Term>, i64) {
    let (indices, mut constant) = gep_terms(gep);
    let mut all = Vec::new();
    for (index, scale) in indices {
        let mut term = Term { index, is_signed: true, scale };
        while let Some((inner, offset)) = term.peeled() {
            constant = constant.wrapping_add(offset.wrapping_mul(term.scale));
            term = inner;
        }
        all.push(term);
    }
    (all, constant)
}

impl Term {
    /// The same with one operation less, and what that added to the index.
    fn peeled(self) -> Option<(Self, i64)> {
        use Opcode::*;
        let (at, opcode) = (self.index, self.index.opcode()?);
        let is_full = at.ty().bits() == 64;
        let inner = |is_signed, scale| Self { index: at.operand(0), is_signed, scale };
        match opcode {
            LLVMSExt if is_full || self.is_signed => return Some((inner(true, self.scale), 0)),
            LLVMZExt => {
                let gains_from_sign = at.is_non_negative() && inner(false, 1).peeled().is_none();
                let is_signed = gains_from_sign && inner(true, 1).peeled().is_some();
                return Some((inner(is_signed, self.scale), 0));
            }
            LLVMOr if at.is_disjoint() => {}
            LLVMAdd | LLVMMul | LLVMShl => {
                let never_wraps = if self.is_signed { at.has_no_signed_wrap() } else { at.has_no_unsigned_wrap() };
                if !is_full && !never_wraps {
                    return None;
                }
            }
            _ => return None,
        }
        let constant = if self.is_signed { at.operand(1).as_int()? } else { at.operand(1).as_unsigned()? as i64 };
        let (factor, offset) = match opcode {
            LLVMMul => (constant, 0),
            LLVMShl => (1_i64.checked_shl(constant.try_into().ok()?)?, 0),
            _ => (1, constant),
        };
        Some((inner(self.is_signed, self.scale.wrapping_mul(factor)), offset))
    }
}

/// Leaves only offsets in bytes.
pub fn flatten(function: Value) {
    function.optimize("adce,unreachableblockelim");
    put_in_normal_form(function);
    let long = function.context().int(64);
    // Each new address without its constant, and that constant.
    let mut splits = HashMap::new();
    let all: Vec<_> = Cfg::new(function).instructions().filter(|at| at.is(Opcode::LLVMGetElementPtr)).collect();
    for gep in all {
        let (builder, (terms, own)) = (Builder::before(gep), terms(gep));
        let (mut base, inherited) = splits.get(&gep.operand(0)).copied().unwrap_or((gep.operand(0), 0_i64));
        for Term { index, is_signed, scale } in terms {
            base = builder.offset(base, builder.mul(builder.resize(index, long, is_signed), long.constant(scale)));
        }
        let constant = inherited.wrapping_add(own);
        let address = builder.offset_by(base, constant);
        splits.insert(address, (base, constant));
        gep.replace_and_erase(address);
    }
    function.optimize("instsimplify,early-cse,adce");
}
