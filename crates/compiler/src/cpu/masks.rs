//! Keeps masks as wide as the lanes that they select, on processors without mask registers.
//!
//! Left alone, LLVM packs a vector of truth values into short integers wherever it leaves a block, and unpacks it at
//! each use. This must run last, since the optimizer would undo it.

use std::collections::HashMap;

use ferrocl_llvm::{Builder, IntPredicate, Opcode, Value};

fn is_mask(value: Value) -> bool {
    value.is_instruction() && value.ty().is_vector() && value.ty().element().is_bool()
}

#[derive(Default)]
struct Widener(HashMap<Value, Value>);

impl Widener {
    /// All bits of a lane are set where the mask is true.
    fn wide(&mut self, mask: Value) -> Value {
        let ty = mask.ty().with_scalar(mask.context().int(32));
        if !mask.is_instruction() {
            return mask.context().builder().resize(mask, ty, true);
        }
        *self.0.entry(mask).or_insert_with(|| match mask.opcode() {
            Some(Opcode::LLVMPHI) => Builder::before(mask).phi(ty, &[]),
            _ => Builder::before(mask.next().expect("a block ends in a terminator")).resize(mask, ty, true),
        })
    }
}

pub fn widen(function: Value) {
    let mut widener = Widener::default();
    let (phis, others): (Vec<_>, Vec<_>) = function.instructions().into_iter().partition(|at| at.is(Opcode::LLVMPHI));
    for user in others {
        let comes_from_afar = |mask: Value| is_mask(mask) && (mask.is(Opcode::LLVMPHI) || mask.block() != user.block());
        for (index, mask) in (0..).zip(user.operands()).filter(|&(_, operand)| comes_from_afar(operand)) {
            let wide = widener.wide(mask);
            user.set_operand(index, Builder::before(user).compare(IntPredicate::LLVMIntSLT, wide, wide.ty().zero()));
        }
    }
    for phi in phis.into_iter().filter(|&phi| is_mask(phi)) {
        let wide = widener.wide(phi);
        phi.incoming().into_iter().for_each(|(mask, from)| wide.add_incoming(widener.wide(mask), from));
    }
    function.optimize("adce");
}
