//! Finds the arguments whose values would most improve the code.

use std::collections::HashSet;

use ferrocl_abi::program::{ArgumentKind, Kernel};
use ferrocl_llvm::{Opcode, Value};

/// How far an argument is followed through arithmetic.
const MOST_VALUES: usize = 64;

/// `parameters` stand for the kernel's arguments in a flat function, and have not been specialized yet.
pub fn find(kernel: &Kernel, parameters: &[Value]) -> Vec<u32> {
    let is_integer = |&index: &usize| kernel.arguments[index].kind == ArgumentKind::Value { integer: true };
    let matters = |&index: &usize| shapes_code(parameters[index]);
    (0..kernel.arguments.len()).filter(is_integer).filter(matters).map(|index| index as u32).collect()
}

/// Whether a value bounds a loop, divides, shifts or scales.
fn shapes_code(argument: Value) -> bool {
    use Opcode::*;
    let (mut pending, mut seen) = (vec![argument], HashSet::new());
    while let Some(value) = pending.pop().filter(|_| seen.len() < MOST_VALUES) {
        for user in value.users() {
            let counts = |other: Value| {
                other.is(LLVMPHI) || (other.is_instruction() && other.operands().any(|operand| operand.is(LLVMPHI)))
            };
            match user.opcode() {
                Some(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMShl | LLVMLShr) if user.operand(1) == value => {
                    return true;
                }
                Some(LLVMMul) if !user.operands().any(Value::is_constant) => return true,
                Some(LLVMICmp) if user.operands().any(counts) => return true,
                Some(
                    LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMLShr | LLVMAShr | LLVMSDiv | LLVMUDiv | LLVMSExt
                    | LLVMZExt | LLVMTrunc | LLVMFreeze | LLVMSelect,
                ) if !user.operands().any(counts) && seen.insert(user) => pending.push(user),
                _ => {}
            }
        }
    }
    false
}
