//! Moves the `double` constants of arithmetic into constant memory.
//!
//! An instruction holds only the upper half of one. For Hopper the assembler builds any other in a register, with a
//! move for each half, and a polynomial then has two moves for each term. A load from constant memory is one.

use std::collections::HashMap;

use ferrocl_llvm::{Builder, Linkage, Module, Opcode, Value};
use ferrocl_spmd::intrinsic_name;

const CONSTANT_SPACE: u32 = 4;
/// So many fill a multiprocessor's nearest cache of constants.
const MOST_CONSTANTS: usize = 256;

pub fn fill(module: Module) {
    let mut pool: HashMap<Value, Value> = HashMap::new();
    for at in module.instructions().filter(|&at| is_double_arithmetic(at)) {
        for (index, operand) in (0..).zip(at.operands()) {
            let needs_both_halves = operand.as_float().is_some_and(|number| number.to_bits() as u32 != 0);
            if !needs_both_halves || (pool.len() == MOST_CONSTANTS && !pool.contains_key(&operand)) {
                continue;
            }
            let name = format!("__pool_{}", pool.len());
            let variable = *pool.entry(operand).or_insert_with(|| {
                // LLVM would fold the load of one that it knew to be constant.
                let variable = module.add_variable(&name, operand.ty(), CONSTANT_SPACE);
                variable.set_initializer(operand);
                variable.set_linkage(Linkage::LLVMInternalLinkage);
                variable
            });
            at.set_operand(index, Builder::before(at).load(operand.ty(), variable));
        }
    }
}

fn is_double_arithmetic(at: Value) -> bool {
    let is_operator = matches!(at.opcode(), Some(Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul));
    at.ty() == at.context().double() && (is_operator || intrinsic_name(at).as_deref() == Some("fma"))
}
