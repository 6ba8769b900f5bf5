//! Converts between floats and integers of more than 64 bits, for which a GPU has neither instruction nor library.

use ferrocl_llvm::{Builder, FloatPredicate, IntPredicate, Opcode, Type, Value};

const TWO_TO_64: f64 = 18_446_744_073_709_551_616.0;

/// Saturates, as all conversions do.
pub fn to_integer(builder: &Builder, value: Value, to: Type, is_signed: bool) -> Value {
    let context = builder.context();
    let (double, word) = (to.with_scalar(context.double()), to.with_scalar(context.int(64)));
    let number = if value.ty() == double { value } else { builder.cast(Opcode::LLVMFPExt, value, double) };
    let magnitude = if is_signed { builder.math("llvm.fabs", &[number]) } else { number };
    let whole = |part| builder.intrinsic("llvm.fptoui.sat", &[word, double], &[part]);
    let high = whole(builder.fmul(magnitude, double.float_constant(1.0 / TWO_TO_64)));
    // The high word holds some of the 53 bits, so all of this is exact.
    let taken = builder.fmul(builder.cast(Opcode::LLVMUIToFP, high, double), double.float_constant(-TWO_TO_64));
    let [high, low] = [high, whole(builder.fadd(magnitude, taken))].map(|half| builder.resize(half, to, false));
    let joined = builder.or(builder.shl(high, to.constant(64)), low);

    let beyond = double.float_constant(2_f64.powi(to.scalar().bits() as i32 - i32::from(is_signed)));
    let is_beyond = builder.compare_floats(FloatPredicate::LLVMRealOGE, magnitude, beyond);
    let greatest = builder.lshr(to.constant(-1), to.constant(is_signed.into()));
    let positive = builder.select(is_beyond, greatest, joined);
    if !is_signed {
        return positive;
    }
    let negative = builder.select(is_beyond, builder.not(greatest), builder.sub(to.zero(), joined));
    builder.select(builder.compare_floats(FloatPredicate::LLVMRealOLT, number, double.zero()), negative, positive)
}

/// Rounds to nearest.
pub fn to_float(builder: &Builder, value: Value, to: Type, is_signed: bool) -> Value {
    let (context, ty) = (builder.context(), value.ty());
    if to.scalar().bits() == 16 {
        // What `float` does not hold exactly is beyond the range of `half`.
        let single = to_float(builder, value, to.with_scalar(context.float()), is_signed);
        return builder.cast(Opcode::LLVMFPTrunc, single, to);
    }
    let word = ty.with_scalar(context.int(64));
    let magnitude = if is_signed { builder.math("llvm.abs", &[value, context.bool(false)]) } else { value };
    let high = builder.resize(builder.lshr(magnitude, ty.constant(64)), word, false);
    let excess = builder.sub(word.constant(64), builder.math("llvm.ctlz", &[high, context.bool(false)]));
    let shift = builder.resize(excess, ty, false);
    let top = builder.lshr(magnitude, shift);
    // The lowest bit stands for all that was shifted out, which breaks ties.
    let is_inexact = builder.not(builder.equal(builder.shl(top, shift), magnitude));
    let kept = builder.or(builder.resize(top, word, false), builder.resize(is_inexact, word, false));

    let (bias, fraction_bits) = if to.scalar().bits() == 32 { (127, 23) } else { (1023, 52) };
    let exponent = builder.shl(builder.add(excess, word.constant(bias)), word.constant(fraction_bits));
    let scale = builder.bitcast(builder.resize(exponent, to.with_scalar(context.int(to.scalar().bits())), false), to);
    let number = builder.fmul(builder.cast(Opcode::LLVMUIToFP, kept, to), scale);
    if !is_signed {
        return number;
    }
    builder.select(builder.compare(IntPredicate::LLVMIntSLT, value, ty.zero()), builder.fneg(number), number)
}
