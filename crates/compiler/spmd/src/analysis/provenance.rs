//! Whether each access of a function is known to stay in the object that its pointer is derived from.
//!
//! A launch can tell that its buffers do not overlap, or are small. That says nothing of a pointer that comes from
//! memory or from an integer, which may lead into any of them. So every back end asks here before it uses such a fact,
//! and only what is traced to a parameter or a variable is accepted.

use ferrocl_llvm::{Opcode, Value};
use rustc_hash::FxHashSet;

use super::address::object_of;
use super::effect::pointer_of;
use crate::LOCAL_SPACE;

/// A mask or a modulus below this leaves only an address's alignment.
const LARGEST_ALIGNMENT: u64 = 1 << 16;

/// Whether all pointers that the function follows are traced, or those among them that can reach a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    AllMemory,
    Buffers,
}

pub fn traces_pointers(function: Value, reach: Reach) -> bool {
    let (mut functions, mut seen) = (vec![function], FxHashSet::default());
    while let Some(function) = functions.pop() {
        let mut pending = Vec::new();
        for at in function.instructions() {
            pending.extend(followed_pointers(at));
            functions.extend(at.callee().filter(|&callee| !callee.is_declaration() && seen.insert(callee)));
        }
        pending.retain(|pointer| reach == Reach::AllMemory || pointer.ty().scalar().address_space() != LOCAL_SPACE);
        if !are_traced(pending) || !keeps_offsets_in_objects(function) {
            return false;
        }
    }
    true
}

fn followed_pointers(at: Value) -> Vec<Value> {
    use Opcode::*;
    match at.opcode() {
        Some(LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg) => vec![pointer_of(at)],
        Some(LLVMCall) => at.arguments().into_iter().filter(|argument| argument.ty().scalar().is_pointer()).collect(),
        _ => Vec::new(),
    }
}

fn are_traced(mut pending: Vec<Value>) -> bool {
    use Opcode::*;
    let mut seen = FxHashSet::default();
    while let Some(pointer) = pending.pop() {
        if !seen.insert(pointer) {
            continue;
        }
        match pointer.opcode().or(pointer.constant_opcode()) {
            Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMFreeze) => pending.push(pointer.operand(0)),
            Some(LLVMPHI | LLVMSelect) => pending.extend(pointer.operands().filter(|it| it.ty().scalar().is_pointer())),
            Some(LLVMAlloca) => {}
            None if pointer.is_argument() || pointer.is_variable() || pointer.is_undefined() => {}
            // A null pointer is not traced either: an offset from it is an address.
            _ => return false,
        }
    }
    true
}

/// False if an address may become an offset from another object, as in `a[b - a]`.
pub fn keeps_offsets_in_objects(function: Value) -> bool {
    use Opcode::*;
    let mut pending = function.instructions();
    pending.retain(|at| at.is(LLVMPtrToInt));
    let mut addresses: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(address) = pending.pop() {
        for user in address.users() {
            if user.is(LLVMGetElementPtr) {
                return false;
            }
            let is_number = user.ty().scalar().is_int() && !user.ty().scalar().is_bool();
            if is_number && !forgets_address(user) && addresses.insert(user) {
                pending.push(user);
            }
        }
    }
    true
}

/// Whether an operation on an address gives its alignment, or its distance from another in the same object.
fn forgets_address(at: Value) -> bool {
    match at.opcode() {
        Some(Opcode::LLVMAnd | Opcode::LLVMURem) => {
            at.operand(1).as_unsigned().is_some_and(|it| it < LARGEST_ALIGNMENT)
        }
        Some(Opcode::LLVMSub) => {
            let object = |side: Value| if side.is(Opcode::LLVMPtrToInt) { object_of(side.operand(0)) } else { None };
            object(at.operand(0)).is_some_and(|first| object(at.operand(1)) == Some(first))
        }
        _ => false,
    }
}
