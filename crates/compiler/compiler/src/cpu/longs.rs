//! Divides and converts vectors of 64-bit integers in 32 bits, where a test finds their values small.
//!
//! Code that counts in `size_t`, as all SYCL does, divides to turn a linear index into coordinates. No processor has a
//! vector instruction for that, and before AVX-512 none converts such integers, so LLVM goes lane by lane. That stays
//! as the path for large values.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Builder, Module, Opcode, Value};
use ferrocl_spmd::{applied, expected, split_before};

const SMALL_BITS: i64 = 31;
/// Raises the reciprocal by more than two roundings can take off, and too little to lift a quotient to the next integer.
const EXCESS: f64 = 1.0 / (1_u64 << 40) as f64;

pub fn bypass(module: Module, converts_longs: bool) {
    for at in module.instructions().filter(|&at| goes_by_lanes(at, converts_longs)).collect::<Vec<_>>() {
        add_small_path(at);
        applied::record(module, Optimization::SmallLongs);
    }
}

fn goes_by_lanes(at: Value, converts_longs: bool) -> bool {
    use Opcode::*;
    let is_slow = match at.opcode() {
        Some(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem) => !is_constant_for_llvm(at.operand(1)),
        Some(LLVMSIToFP) => !converts_longs,
        // LLVM makes a double of two halves, without leaving the vector.
        Some(LLVMUIToFP) => !converts_longs && at.ty().scalar().bits() < 64,
        _ => false,
    };
    let is_extended = |value: Value| value.is(LLVMZExt) || value.is(LLVMSExt);
    let is_narrowed_anyway = || at.operand_count() == 1 && is_extended(at.operand(0));
    is_slow && at.ty().is_vector() && at.operand(0).ty().scalar().bits() == 64 && !is_narrowed_anyway()
}

/// A power of two becomes a shift, and a large divisor would fail every test.
fn is_constant_for_llvm(divisor: Value) -> bool {
    let first = divisor.is_constant().then(|| divisor.member(0)?.as_unsigned()).flatten();
    first.is_some_and(|number| number.is_power_of_two() || number >> SMALL_BITS != 0)
}

/// The small result comes before the branch, so that a quotient and a remainder share it.
fn add_small_path(at: Value) {
    let (longs, context) = (at.operand(0).ty(), at.context());
    split_before(at);
    let (join, head) = (at.block(), at.block().predecessors()[0]);
    head.terminator().erase();
    let builder = context.builder();
    builder.move_to_end(head);
    let operands: Vec<_> =
        at.operands().map(|value| if value.is_constant() { value } else { builder.freeze(value) }).collect();
    let words: Vec<_> =
        operands.iter().map(|&it| builder.resize(it, longs.with_scalar(context.int(32)), false)).collect();
    let small = match words[..] {
        [dividend, divisor] => divide(&builder, at, dividend, divisor),
        _ => builder.cast(Opcode::LLVMSIToFP, words[0], at.ty()),
    };
    let union = operands[1..].iter().fold(operands[0], |union, &other| builder.or(union, other));
    let is_large = builder.is_not_zero(builder.lshr(builder.freeze(union), longs.constant(SMALL_BITS)));
    let large_lanes = builder.bitcast(is_large, context.int(longs.length() as u32));
    let large = builder.new_block("large");
    builder.branch(expected(&builder, builder.equal(large_lanes, large_lanes.ty().zero())), join, large);

    builder.move_to_end(large);
    let exact = at.duplicate();
    builder.insert(exact);
    builder.jump(join);
    at.replace_and_erase(Builder::before(at).phi(at.ty(), &[(small, head), (exact, large)]));
}

/// Through doubles, which never trap.
fn divide(builder: &Builder, division: Value, dividend: Value, divisor: Value) -> Value {
    let doubles = dividend.ty().with_scalar(builder.context().double());
    let [top, bottom] = [dividend, divisor].map(|value| builder.cast(Opcode::LLVMSIToFP, value, doubles));
    let reciprocal = builder.fdiv(doubles.float_constant(1.0 + EXCESS), bottom);
    let quotient = builder.freeze(builder.cast(Opcode::LLVMFPToSI, builder.fmul(top, reciprocal), dividend.ty()));
    let is_remainder = division.is(Opcode::LLVMURem) || division.is(Opcode::LLVMSRem);
    let result = if is_remainder { builder.sub(dividend, builder.mul(quotient, divisor)) } else { quotient };
    builder.resize(result, division.ty(), false)
}
