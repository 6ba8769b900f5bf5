//! How a pointer is aligned within its object, by its arithmetic. What an access claims is no proof: kernels cast
//! arrays to wider types at any index.

use ferrocl_llvm::{Opcode, Value};
use rustc_hash::FxHashSet;

use super::address::gep_terms;

/// How far an index is followed.
const DEEPEST: u32 = 8;
const MOST_ZEROS: u32 = 32;

pub struct Placement {
    /// All that the pointer may be derived from.
    pub objects: Vec<Value>,
    /// The offset from each of them is a multiple of this power of two.
    pub alignment: u64,
}

impl Placement {
    pub fn of(pointer: Value) -> Self {
        use Opcode::*;
        let (mut objects, mut zeros) = (Vec::new(), MOST_ZEROS);
        let (mut pending, mut seen) = (vec![(pointer, 0_i64)], FxHashSet::default());
        while let Some((value, offset)) = pending.pop() {
            match value.opcode().or(value.constant_opcode()) {
                Some(LLVMAddrSpaceCast) => pending.push((value.operand(0), offset)),
                Some(LLVMGetElementPtr) if value.is_instruction() => {
                    let (terms, constant) = gep_terms(value);
                    for (index, scale) in terms {
                        zeros = zeros.min(scale.trailing_zeros() + trailing_zeros(index, &mut Vec::new()));
                    }
                    pending.push((value.operand(0), offset.wrapping_add(constant)));
                }
                Some(LLVMGetElementPtr) => {
                    zeros = 0;
                    pending.push((value.operand(0), 0));
                }
                opcode => {
                    zeros = zeros.min(offset.trailing_zeros());
                    if !seen.insert(value) {
                        continue;
                    }
                    if matches!(opcode, Some(LLVMPHI | LLVMSelect)) {
                        pending.extend(value.operands().filter(|it| it.ty().is_pointer()).map(|it| (it, 0)));
                    } else {
                        objects.push(value);
                    }
                }
            }
        }
        Self { objects, alignment: 1 << zeros }
    }
}

/// The low bits of an integer that are certainly zero. `path` holds the values that depend on it.
fn trailing_zeros(value: Value, path: &mut Vec<Value>) -> u32 {
    use Opcode::*;
    if let Some(constant) = value.as_int() {
        return constant.trailing_zeros().min(MOST_ZEROS);
    }
    // By induction, a counter has the zeros that its first value and its steps share.
    if path.contains(&value) {
        return MOST_ZEROS;
    }
    if path.len() as u32 == DEEPEST {
        return 0;
    }
    path.push(value);
    let mut of = |index| trailing_zeros(value.operand(index), path);
    let zeros = match value.opcode() {
        Some(LLVMSExt | LLVMZExt | LLVMTrunc | LLVMFreeze) => of(0),
        Some(LLVMAdd | LLVMSub | LLVMOr | LLVMXor) => of(0).min(of(1)),
        Some(LLVMAnd) => of(0).max(of(1)),
        Some(LLVMMul) => of(0) + of(1),
        Some(LLVMShl) => of(0) + value.operand(1).as_unsigned().map_or(0, |amount| amount.min(64) as u32),
        Some(LLVMSelect) => of(1).min(of(2)),
        Some(LLVMPHI) if value.operand_count() == 2 => of(0).min(of(1)),
        _ => 0,
    };
    path.pop();
    zeros.min(MOST_ZEROS)
}
