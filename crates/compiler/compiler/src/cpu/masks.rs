//! Keeps masks as wide as the lanes that they select, on processors without mask registers.
//!
//! Left alone, LLVM packs a vector of truth values into short integers wherever it leaves a block or meets a scalar's,
//! and unpacks it at each use. This must run last, since the optimizer would undo it.

use std::collections::{HashMap, HashSet};

use ferrocl_llvm::{Builder, IntPredicate, Module, Opcode, Value};

fn is_mask(value: Value) -> bool {
    value.is_instruction() && value.ty().is_vector() && value.ty().element().is_bool()
}

/// The truth value that all lanes of a mask repeat.
fn repeated(mask: Value) -> Option<Value> {
    let is_splat = mask.is(Opcode::LLVMShuffleVector) && mask.shuffle_indices().iter().all(|&index| index == 0);
    let first = is_splat.then(|| mask.operand(0)).filter(|first| first.is(Opcode::LLVMInsertElement))?;
    first.operand(2).is_zero().then(|| first.operand(1))
}

fn is_logic(mask: Value) -> bool {
    use Opcode::*;
    matches!(mask.opcode(), Some(LLVMAnd | LLVMOr | LLVMXor | LLVMSelect))
}

#[derive(Default)]
struct Widener {
    /// The masks that are worked out in wide lanes. The others are extended afterwards, if at all.
    born_wide: HashSet<Value>,
    known: HashMap<Value, Value>,
}

impl Widener {
    fn arrives_wide(&self, mask: Value, user: Value) -> bool {
        is_mask(mask) && (self.born_wide.contains(&mask) || mask.block() != user.block())
    }

    /// All bits of a lane are set where the mask is true.
    fn wide(&mut self, mask: Value) -> Value {
        let ty = mask.ty().with_scalar(mask.context().int(32));
        if mask.is_constant() {
            return mask.context().builder().resize(mask, ty, true);
        }
        if let Some(&known) = self.known.get(&mask) {
            return known;
        }
        let wide = match repeated(mask) {
            Some(truth) => {
                let builder = Builder::before(mask);
                builder.splat(builder.resize(truth, ty.scalar(), true), ty.length() as u32)
            }
            None if mask.is_argument() => {
                Builder::before(mask.parent_function().entry().after_phis()).resize(mask, ty, true)
            }
            None if mask.is(Opcode::LLVMPHI) => Builder::before(mask).phi(ty, &[]),
            None if self.born_wide.contains(&mask) => self.combine(mask),
            None => Builder::before(mask.next().expect("a block ends in a terminator")).resize(mask, ty, true),
        };
        self.known.insert(mask, wide);
        wide
    }

    fn combine(&mut self, logic: Value) -> Value {
        let widen = |operand: Value| if operand.ty().is_vector() { self.wide(operand) } else { operand };
        let (operands, builder) = (logic.operands().map(widen).collect::<Vec<_>>(), Builder::before(logic));
        match operands[..] {
            [condition, then, otherwise] if !condition.ty().is_vector() => builder.select(condition, then, otherwise),
            // The side that is not chosen may be poison.
            [condition, then, otherwise] => builder.or(
                builder.and(condition, builder.freeze(then)),
                builder.and(builder.not(condition), builder.freeze(otherwise)),
            ),
            _ => builder.binary(logic.opcode().expect("logic is an instruction"), operands[0], operands[1]),
        }
    }
}

pub fn widen(module: Module) {
    module.defined_functions().for_each(widen_in);
}

fn widen_in(function: Value) {
    let (mut widener, instructions) = (Widener::default(), function.instructions());
    for &mask in instructions.iter().filter(|&&at| is_mask(at)) {
        let meets_wide = is_logic(mask) && mask.operands().any(|operand| widener.arrives_wide(operand, mask));
        if meets_wide || mask.is(Opcode::LLVMPHI) || repeated(mask).is_some() {
            widener.born_wide.insert(mask);
        }
    }
    for user in instructions {
        if user.is(Opcode::LLVMPHI) && is_mask(user) {
            let wide = widener.wide(user);
            user.incoming().into_iter().for_each(|(mask, from)| wide.add_incoming(widener.wide(mask), from));
        } else if !widener.born_wide.contains(&user) {
            for (index, mask) in (0..).zip(user.operands()) {
                if widener.arrives_wide(mask, user) {
                    let wide = widener.wide(mask);
                    let narrow = Builder::before(user).compare(IntPredicate::LLVMIntSLT, wide, wide.ty().zero());
                    user.set_operand(index, narrow);
                }
            }
        }
    }
    function.optimize("adce");
}
