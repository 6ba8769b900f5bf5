//! Scalarization: splits the program's own vectors, such as `float4`, into scalars.
//!
//! Each component then becomes one vector across the work-items, so that all lanes are busy whatever the program's
//! vector length. It is left out where the vectors [stay whole](crate::analysis::whole), and mostly in the scalar form.

use ferrocl_llvm::{Builder, Machine, Opcode, Type, Value};

use crate::analysis::effect::{datum_of, intrinsic_name, pointer_of};
use crate::edit::by_components;

const SCALARIZE: &str = "expand-reductions,scalarizer<load-store;variable-insert-extract>,instsimplify,adce";

pub fn flatten(function: Value, machine: &Machine) {
    let has_vector = |at: &Value| at.ty().is_vector() || at.operands().any(|operand| operand.ty().is_vector());
    if !function.instructions().iter().any(has_vector) {
        return;
    }
    for at in function.instructions() {
        if at.ty().is_vector() && intrinsic_name(at).as_deref() == Some("arithmetic.fence") {
            // LLVM's scalarizer leaves a fence whole.
            by_components(at, &[at.operand(0)], |builder, x| builder.math("llvm.arithmetic.fence", x));
        } else {
            move_as_words(at);
        }
    }
    for cast in function.instructions().into_iter().filter(|at| at.is(Opcode::LLVMBitCast) && has_vector(at)) {
        regroup(cast);
    }
    machine.optimize_function(function, SCALARIZE);
}

/// Whether a short function takes its vectors apart and together more than it computes with them.
pub fn only_packs_scalars(function: Value) -> bool {
    const LONGEST: usize = 1500;
    let instructions = function.instructions();
    let moves_element =
        |at: &&Value| matches!(at.opcode(), Some(Opcode::LLVMExtractElement | Opcode::LLVMInsertElement));
    let (moves, others): (Vec<&Value>, Vec<&Value>) = instructions.iter().partition(moves_element);
    instructions.len() < LONGEST && moves.len() > 2 * others.iter().filter(|at| at.ty().is_vector()).count()
}

/// The bytes of a `uchar4` move together, and shifts take them apart.
fn move_as_words(access: Value) {
    if !matches!(access.opcode(), Some(Opcode::LLVMLoad | Opcode::LLVMStore)) {
        return;
    }
    let (builder, ty) = (Builder::before(access), datum_of(access).ty());
    let is_narrow = ty.is_vector() && matches!(ty.element().bits(), 8 | 16) && ty.bits() % 32 == 0;
    if is_narrow && !access.is_volatile() {
        let word = builder.context().int(32);
        let words = if ty.bits() == 32 { word } else { word.vector(ty.bits() / 32) };
        if access.is(Opcode::LLVMLoad) {
            access.replace_and_erase(
                builder.bitcast(builder.load(words, pointer_of(access)).aligned(access.alignment()), ty),
            );
        } else {
            access.set_operand(0, builder.bitcast(access.operand(0), words));
        }
    }
}

/// Writes a cast between different numbers of elements with shifts.
fn regroup(cast: Value) {
    let (builder, source, to) = (Builder::before(cast), cast.operand(0), cast.ty());
    let (from_bits, to_bits) = (source.ty().scalar().bits(), to.scalar().bits());
    if from_bits == to_bits && source.ty().is_vector() == to.is_vector() {
        return;
    }
    let integer = |ty: Type| builder.context().int(ty.scalar().bits());
    let piece = |index: u32| {
        let element = if source.ty().is_vector() { builder.lane(source, index) } else { source };
        // Unset elements, such as the fourth of a `uchar3`, must not spoil those that they are packed with.
        builder.bitcast(if from_bits < to_bits { builder.freeze(element) } else { element }, integer(source.ty()))
    };
    let element = |index: u32| {
        let start = index * to_bits;
        let part = |at: u32| {
            let (piece, piece_start) = (piece(at), at * from_bits);
            let lowered = builder.lshr(piece, piece.ty().constant(start.saturating_sub(piece_start).into()));
            builder.shl(
                builder.resize(lowered, integer(to), false),
                integer(to).constant(piece_start.saturating_sub(start).into()),
            )
        };
        let parts = (start / from_bits..(start + to_bits).div_ceil(from_bits)).map(part);
        builder.bitcast(parts.reduce(|a, b| builder.or(a, b)).expect("an element has bits"), to.scalar())
    };
    cast.replace_and_erase(if to.is_vector() {
        (0..to.length() as u32).fold(to.poison(), |all, index| builder.with_lane(all, element(index), index))
    } else {
        element(0)
    });
}
