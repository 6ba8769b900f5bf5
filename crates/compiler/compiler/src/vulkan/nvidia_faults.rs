//! Avoids what NVIDIA's driver compiles wrongly.
//!
//! | It takes | For | Which loses |
//! | --- | --- | --- |
//! | a sum of 64 bits, or else its bound | a saturating sum | the upper word |
//! | the lower word of a float converted to 64 bits | a saturating conversion to 32 | that word of a larger number |
//! | a private array whose only store is of an argument | an empty one, if the index is variable | that argument |
//!
//! It also goes wrong in many ways in a shader where it has to call a subroutine of its own. It does that for divisions
//! of 64 bits, which [`division`](super::legalize::division) expands, and for correctly rounded divisions and roots.

use ferrocl_abi::vulkan::{Arithmetic, Profile};
use ferrocl_llvm::{Builder, IntPredicate, Opcode, Value};

use super::memory::Space;
use super::memory::access::Access;
use super::memory::pools::element_of;
use crate::gpu::approximate::{hidden, hide_operand};
use crate::gpu::entry::Entry;

/// Leaves correct rounding to our own routines. The driver rounds `float` to even without being told to, and then
/// divides by a reciprocal.
pub fn without_subroutines(profile: Profile) -> Profile {
    let exact = Arithmetic::EXACT_DIVISION | Arithmetic::EXACT_SQRT;
    let single = profile.single - exact - Arithmetic::ROUND_TO_EVEN_MODE;
    Profile { single, double: profile.double - exact, ..profile }
}

pub fn avoid(entry: &Entry<'_>) {
    use Opcode::*;
    let long = entry.function.context().int(64);
    for at in entry.function.instructions().into_iter().filter(|at| at.ty().scalar() == long) {
        match at.opcode() {
            Some(LLVMSelect) => hide_bound(entry, at),
            Some(LLVMFPToUI | LLVMFPToSI) => use_upper_word(entry, at),
            _ => {}
        }
    }
}

fn hide_bound(entry: &Entry<'_>, select: Value) {
    for (bound, sum) in [(1, 2), (2, 1)] {
        let is_sum = matches!(select.operand(sum).opcode(), Some(Opcode::LLVMAdd | Opcode::LLVMSub));
        if is_sum && select.operand(bound).is_constant() {
            hide_operand(entry, select, bound);
        }
    }
}

/// Compares the result with a bound that only the launch knows to be the largest number.
fn use_upper_word(entry: &Entry<'_>, conversion: Value) {
    let (users, builder) = (conversion.users(), Builder::before(conversion.next().expect("a terminator follows")));
    let largest = hidden(entry, &builder, conversion.ty().constant(-1));
    let same = builder.select(builder.compare(IntPredicate::LLVMIntULE, conversion, largest), conversion, largest);
    for user in users {
        user.replace_operand(conversion, same);
    }
}

/// Gives constant indices to each private array of which only one element is ever set. No other has a value to read.
/// The arrays must have been [placed](super::memory::pools).
pub fn fold_only_indices(function: Value) {
    for array in function.entry().instructions().into_iter().filter(|at| at.is(Opcode::LLVMAlloca)) {
        if let Some(index) = only_written_index(array) {
            for element in array.users() {
                element.set_operand(1, index);
            }
        }
    }
}

fn only_written_index(array: Value) -> Option<Value> {
    if array.allocated_type().length() == 1 {
        return Some(array.context().i32(0));
    }
    let is_written = |element: &Value| element.users().into_iter().filter_map(Access::of).any(|it| it.writes());
    let mut indices = array.users().into_iter().filter(is_written).map(|element| element.operand(1));
    let first = indices.next()?;
    (first.is_constant() && indices.all(|index| index == first)).then_some(first)
}

/// Whether a private array is copied to or from another as a whole. The driver's compiler may crash on that, unless the
/// array has an initializer.
pub fn is_copied_whole(array: Value) -> bool {
    use Opcode::*;
    let is_private = |pointer: Value| element_of(pointer) == Some(Space::Private);
    let is_copy = |store: Value| {
        store.is(LLVMStore)
            && is_private(store.operand(1))
            && store.operand(0).is(LLVMLoad)
            && is_private(store.operand(0).operand(0))
    };
    let accesses = array.users().into_iter().flat_map(Value::users);
    let copies = accesses.filter(|&at| is_copy(at) || at.users().into_iter().any(is_copy));
    copies.count() as u64 >= array.allocated_type().length()
}
