//! Rewrites the integer arithmetic that NVIDIA's driver compiles wrongly.
//!
//! It takes a choice between a sum of 64 bits and a bound for a saturating sum, and leaves its upper word unset. And
//! where it sees that only the lower bits of a value are used, it goes wrong in three ways:
//!
//! | Value | It takes |
//! | --- | --- |
//! | A float converted to 64 bits | a saturating conversion to 32 |
//! | A count of set bits | as few bits of the operand for significant |
//! | An index into private rows, which a product shifts out of 32 bits | the unused bits for part of the row's number |

use ferrocl_llvm::{Builder, IntPredicate, Opcode, Value};
use ferrocl_spmd::{gep_terms, intrinsic_name};

use crate::gpu::approximate::{hidden, hide_operand};
use crate::gpu::entry::Entry;
use crate::portable::{GLOBAL, LOCAL};

pub fn avoid(entry: &Entry<'_>) {
    use Opcode::*;
    let long = entry.function.context().int(64);
    for at in entry.function.instructions() {
        match at.opcode() {
            Some(LLVMSelect) if at.ty().scalar() == long => hide_bound(entry, at),
            Some(LLVMFPToUI | LLVMFPToSI) if at.ty().scalar().bits() > 32 => use_whole_result(entry, at),
            Some(LLVMCall) if intrinsic_name(at).as_deref() == Some("ctpop") => use_whole_result(entry, at),
            Some(LLVMGetElementPtr) if ![GLOBAL, LOCAL].contains(&at.ty().scalar().address_space()) => {
                use_whole_rows(entry, at)
            }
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

fn use_whole_result(entry: &Entry<'_>, at: Value) {
    let users = at.users();
    let same = with_all_bits_used(entry, &Builder::before(at.next().expect("a terminator follows")), at);
    for user in users {
        user.replace_operand(at, same);
    }
}

fn use_whole_rows(entry: &Entry<'_>, gep: Value) {
    for (index, _) in gep_terms(gep).0.into_iter().filter(|&(_, bytes)| bytes > 4) {
        gep.replace_operand(index, with_all_bits_used(entry, &Builder::before(gep), index));
    }
}

/// The same value, after a comparison with a bound that only the launch knows to be the largest number.
fn with_all_bits_used(entry: &Entry<'_>, builder: &Builder, value: Value) -> Value {
    let largest = hidden(entry, builder, value.ty().constant(-1));
    builder.select(builder.compare(IntPredicate::LLVMIntULE, value, largest), value, largest)
}
