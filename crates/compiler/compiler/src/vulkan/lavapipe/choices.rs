//! Keeps the sign of a zero that a select or a phi chooses.
//!
//! An old lavapipe takes a choice between 0 and -1, or between -0 and 1, for a converted truth value. Its IR has no
//! types, so it does that to integers with the same bits too. The negative one of each pair is hidden from it.

use std::collections::HashMap;

use ferrocl_llvm::{Builder, Opcode, Value};

use crate::gpu::approximate::hidden;
use crate::gpu::entry::Entry;

pub fn hide_negative_constants(entry: &Entry<'_>) {
    let (builder, mut known) = (Builder::before(entry.function.entry().after_phis()), HashMap::new());
    let is_choice = |at: &Value| at.is(Opcode::LLVMSelect) || at.is(Opcode::LLVMPHI);
    for at in entry.function.instructions().into_iter().filter(is_choice) {
        for (index, operand) in (0..).zip(at.operands()).filter(|&(_, operand)| is_tempting(operand)) {
            at.set_operand(index, *known.entry(operand).or_insert_with(|| hidden(entry, &builder, operand)));
        }
    }
}

/// Whether a value is a constant that has the bits of -0.0 or -1.0 in some lane.
fn is_tempting(value: Value) -> bool {
    if value.is_constant() && value.ty().is_vector() {
        return (0..value.ty().length() as u32).filter_map(|lane| value.member(lane)).any(is_tempting);
    }
    let number = match value.as_unsigned() {
        Some(bits) if value.ty().bits() == 32 => Some(f32::from_bits(bits as u32).into()),
        Some(bits) => Some(f64::from_bits(bits)),
        None => value.as_float(),
    };
    number.is_some_and(|number| number.is_sign_negative() && (number == 0.0 || number == -1.0))
}
