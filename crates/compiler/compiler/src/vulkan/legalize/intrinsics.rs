//! Writes out the intrinsics that SPIR-V lacks, and the divisions of more than 64 bits.
//!
//! What remains takes scalars: the float functions of [`NATIVE`], the integer minimum and maximum, and the bit counts
//! and `bitreverse` of 32 bits.

use ferrocl_llvm::{Builder, FloatPredicate, IntPredicate, Module, Opcode, Type, Value};
use ferrocl_spmd::intrinsic_name;

use super::bits::{as_integer, from_lanes, lanes};
use crate::vulkan::primitives::call_pure;

const NATIVE: [&str; 10] =
    ["fabs", "floor", "ceil", "trunc", "roundeven", "minnum", "maxnum", "fma", "sqrt", "arithmetic.fence"];
/// These only tell the optimizer something. Each is the start of a name.
const HINTS: [&str; 9] = [
    "assume",
    "lifetime.",
    "invariant.",
    "experimental.noalias",
    "dbg.",
    "donothing",
    "sideeffect",
    "prefetch",
    "var.annotation",
];

pub fn expand(module: Module) {
    for at in module.instructions() {
        match intrinsic_name(at) {
            Some(name) if HINTS.iter().any(|hint| name.starts_with(hint)) => {
                if at.is_used() {
                    at.replace_uses(at.ty().poison());
                }
                at.erase();
            }
            Some(name) if !at.ty().is_void() && !is_native(&name, at.ty()) => {
                if let Some(result) = expand_call(at, &name) {
                    at.replace_and_erase(result);
                }
            }
            _ => {}
        }
    }
}

fn is_native(name: &str, ty: Type) -> bool {
    match name {
        _ if !ty.is_scalar() => false,
        "smin" | "smax" | "umin" | "umax" => [32, 64].contains(&ty.bits()),
        "ctpop" | "ctlz" | "cttz" | "bitreverse" => ty.bits() == 32,
        _ => NATIVE.contains(&name),
    }
}

fn expand_call(call: Value, name: &str) -> Option<Value> {
    let (builder, arguments, ty) = (Builder::before(call), call.arguments(), call.ty());
    if let Some(operation) = name.strip_prefix("vector.reduce.") {
        return reduce(&builder, operation, arguments.iter().flat_map(|&value| lanes(&builder, value)).collect());
    }
    let types = if ty.is_struct() { vec![ty.member(0), ty.member(1)] } else { vec![ty] };
    let arguments: Vec<_> = arguments.into_iter().map(|argument| lanes(&builder, argument)).collect();
    let mut members = vec![Vec::new(); types.len()];
    for lane in 0..arguments.first()?.len() {
        let own: Vec<_> = arguments.iter().map(|lanes| lanes[lane.min(lanes.len() - 1)]).collect();
        if ty.is_struct() {
            let [first, second] = with_two_results(&builder, name, &own)?;
            members[0].push(first);
            members[1].push(builder.resize(second, types[1].scalar(), true));
        } else {
            members[0].push(scalar(&builder, name, &own, ty.scalar())?);
        }
    }
    let mut members = members.iter().zip(types).map(|(lanes, ty)| from_lanes(&builder, lanes, ty));
    if !ty.is_struct() {
        return members.next();
    }
    Some((0..).zip(members).fold(ty.poison(), |all, (index, member)| builder.with_member(all, member, index)))
}

fn reduce(builder: &Builder, operation: &str, lanes: Vec<Value>) -> Option<Value> {
    use Opcode::*;
    let opcodes =
        [("add", LLVMAdd), ("mul", LLVMMul), ("and", LLVMAnd), ("or", LLVMOr), ("xor", LLVMXor), ("fadd", LLVMFAdd)];
    let opcode = opcodes.into_iter().chain([("fmul", LLVMFMul)]).find(|&(name, _)| name == operation);
    let name = match operation {
        "fmin" => "minnum",
        "fmax" => "maxnum",
        _ => operation.trim_start_matches('f'),
    };
    lanes[1..].iter().try_fold(lanes[0], |all, &lane| match opcode {
        Some((_, opcode)) => Some(builder.binary(opcode, all, lane)),
        None => scalar(builder, name, &[all, lane], lane.ty()),
    })
}

fn scalar(builder: &Builder, name: &str, x: &[Value], ty: Type) -> Option<Value> {
    use IntPredicate::*;
    let context = builder.context();
    let less = || builder.compare(if name.starts_with('s') { LLVMIntSLT } else { LLVMIntULT }, x[0], x[1]);
    let greater = || builder.compare(if name.starts_with('s') { LLVMIntSGT } else { LLVMIntUGT }, x[0], x[1]);
    let is_negative = |value: Value| builder.compare(LLVMIntSLT, value, value.ty().zero());
    Some(match name {
        "ctpop" | "ctlz" | "cttz" => builder.resize(count_bits(builder, name, x[0]), ty, false),
        _ if is_native(name, ty) => builder.math(&format!("llvm.{name}"), x),
        "expect" | "expect.with.probability" | "canonicalize" | "annotation" | "ptr.annotation" => x[0],
        "launder.invariant.group" | "strip.invariant.group" => x[0],
        "ptrmask" => {
            let address = as_integer(builder, x[0]);
            builder.offset(x[0], builder.sub(builder.and(address, x[1]), address))
        }
        "rint" | "nearbyint" => builder.math("llvm.roundeven", x),
        "fmuladd" => builder.fadd(builder.fmul(x[0], x[1]), x[2]),
        "minimum" | "maximum" | "minimumnum" | "maximumnum" => extreme(builder, name, x[0], x[1]),
        "copysign" => {
            let [magnitude, sign] = [x[0], x[1]].map(|value| as_integer(builder, value));
            let mask = sign_bit(builder, sign.ty());
            builder.bitcast(builder.or(builder.and(magnitude, builder.not(mask)), builder.and(sign, mask)), ty)
        }
        "is.fpclass" => is_of_class(builder, x[0], x[1].as_unsigned()?),
        "fptosi.sat" | "fptoui.sat" => saturate(builder, x[0], ty, name == "fptosi.sat"),
        "abs" => builder.select(is_negative(x[0]), builder.sub(ty.zero(), x[0]), x[0]),
        "smin" | "umin" => builder.select(less(), x[0], x[1]),
        "smax" | "umax" => builder.select(greater(), x[0], x[1]),
        "scmp" | "ucmp" => builder.sub(builder.resize(greater(), ty, false), builder.resize(less(), ty, false)),
        "uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat" => {
            let [wrapped, overflows] = with_two_results(builder, &name.replace("sat", "with.overflow"), x)?;
            let least = sign_bit(builder, ty);
            let bound = match name {
                "uadd.sat" => ty.constant(-1),
                "usub.sat" => ty.zero(),
                _ => builder.select(is_negative(x[0]), least, builder.not(least)),
            };
            builder.select(overflows, bound, wrapped)
        }
        "fshl" | "fshr" => funnel(builder, name == "fshl", x),
        "bitreverse" => reverse(builder, x[0]),
        "bswap" => {
            let last = i64::from(ty.bits()) - 8;
            let byte = |from: i64| {
                let own = builder.resize(builder.lshr(x[0], ty.constant(from)), context.int(8), false);
                builder.shl(builder.resize(own, ty, false), ty.constant(last - from))
            };
            (0..=last).step_by(8).map(byte).reduce(|all, byte| builder.or(all, byte))?
        }
        _ => return None,
    })
}

fn sign_bit(builder: &Builder, ty: Type) -> Value {
    builder.shl(ty.constant(1), ty.constant(i64::from(ty.bits()) - 1))
}

fn with_two_results(builder: &Builder, name: &str, x: &[Value]) -> Option<[Value; 2]> {
    let (context, ty) = (builder.context(), x[0].ty());
    let is_negative = |value: Value| builder.compare(IntPredicate::LLVMIntSLT, value, ty.zero());
    Some(match name.trim_end_matches(".with.overflow") {
        "frexp" => {
            let wide = if ty.bits() == 16 { context.float() } else { ty };
            let number = builder.cast(Opcode::LLVMFPExt, x[0], wide);
            let part = |name, ty| call_pure(builder, &format!("__vulkan_{name}_f{}", wide.bits()), ty, &[number]);
            [builder.cast(Opcode::LLVMFPTrunc, part("fraction", wide), ty), part("exponent", context.int(32))]
        }
        "uadd" => [builder.add(x[0], x[1]), builder.below(builder.not(x[0]), x[1])],
        "usub" => [builder.sub(x[0], x[1]), builder.below(x[0], x[1])],
        "sadd" => {
            let sum = builder.add(x[0], x[1]);
            [sum, is_negative(builder.and(builder.xor(sum, x[0]), builder.xor(sum, x[1])))]
        }
        "ssub" => {
            let difference = builder.sub(x[0], x[1]);
            [difference, is_negative(builder.and(builder.xor(difference, x[0]), builder.xor(x[0], x[1])))]
        }
        "umul" | "smul" => {
            let extend = |value| builder.resize(value, context.int(2 * ty.bits()), name.starts_with('s'));
            let exact = builder.mul(extend(x[0]), extend(x[1]));
            let wrapped = builder.resize(exact, ty, false);
            [wrapped, builder.not(builder.equal(extend(wrapped), exact))]
        }
        _ => return None,
    })
}

/// These order the two zeros, and those without `num` pass a NaN on.
fn extreme(builder: &Builder, name: &str, first: Value, second: Value) -> Value {
    let (plain, tie) = if name.starts_with("min") { ("minnum", Opcode::LLVMOr) } else { ("maxnum", Opcode::LLVMAnd) };
    let tied = builder.binary(tie, as_integer(builder, first), as_integer(builder, second));
    let are_equal = builder.compare_floats(FloatPredicate::LLVMRealOEQ, first, second);
    let number = builder.math(&format!("llvm.{plain}"), &[first, second]);
    let number = builder.select(are_equal, builder.bitcast(tied, first.ty()), number);
    if name.ends_with("num") {
        return number;
    }
    let has_nan = builder.compare_floats(FloatPredicate::LLVMRealUNO, first, second);
    builder.select(has_nan, first.ty().float_constant(f64::NAN), number)
}

/// The bits of `classes` are LLVM's: two kinds of NaN, and then eight classes from minus to plus infinity.
fn is_of_class(builder: &Builder, number: Value, classes: u64) -> Value {
    let bits = as_integer(builder, number);
    let ty = bits.ty();
    let fraction_bits = match ty.bits() {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let (normal, sign) = (1_u64 << fraction_bits, 1_u64 << (ty.bits() - 1));
    let infinity = sign - normal;
    let magnitudes = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
    let nans = [infinity + 1..infinity + normal / 2, infinity + normal / 2..sign];
    let within = |value: Value, range: std::ops::Range<u64>| {
        let [start, count] = [range.start, range.end - range.start].map(|bound| ty.constant(bound as i64));
        builder.below(builder.sub(value, start), count)
    };
    let magnitude = builder.and(bits, ty.constant((sign - 1) as i64));
    let negative = magnitudes.clone().into_iter().rev().map(|range| (bits, sign + range.start..sign + range.end));
    let all = (nans.into_iter().map(|range| (magnitude, range)))
        .chain(negative)
        .chain(magnitudes.into_iter().map(|range| (bits, range)));
    let chosen = (0..).zip(all).filter(|(bit, _)| classes >> bit & 1 != 0);
    chosen.fold(builder.context().bool(false), |any, (_, (value, range))| builder.or(any, within(value, range)))
}

/// In SPIR-V a conversion out of range is undefined behaviour, even if its result is not used.
fn saturate(builder: &Builder, mut number: Value, ty: Type, is_signed: bool) -> Value {
    use FloatPredicate::*;
    if number.ty().bits() == 16 {
        number = builder.cast(Opcode::LLVMFPExt, number, builder.context().float());
    }
    let beyond = 2_f64.powi(ty.bits() as i32 - i32::from(is_signed));
    let compare =
        |predicate, value: Value, bound| builder.compare_floats(predicate, value, value.ty().float_constant(bound));
    let is_above = compare(LLVMRealOGE, number, beyond);
    if !is_signed {
        let is_inside = builder.and(compare(LLVMRealOGT, number, 0.0), builder.not(is_above));
        let whole = builder.cast(Opcode::LLVMFPToUI, builder.select(is_inside, number, number.ty().zero()), ty);
        return builder.select(is_above, ty.constant(-1), whole);
    }
    let (is_inside, least) =
        (compare(LLVMRealOLT, builder.math("llvm.fabs", &[number]), beyond), sign_bit(builder, ty));
    let whole = builder.cast(Opcode::LLVMFPToSI, builder.select(is_inside, number, number.ty().zero()), ty);
    builder.select(is_above, builder.not(least), builder.select(compare(LLVMRealOLE, number, -beyond), least, whole))
}

fn funnel(builder: &Builder, is_left: bool, x: &[Value]) -> Value {
    let ty = x[0].ty();
    let width = ty.constant(ty.bits().into());
    let amount = if ty.bits().is_power_of_two() {
        builder.and(x[2], builder.sub(width, ty.constant(1)))
    } else {
        builder.urem(x[2], width)
    };
    let other = builder.sub(width, amount);
    let [left, right] = if is_left { [amount, other] } else { [other, amount] };
    let joined = builder.or(builder.shl(x[0], left), builder.lshr(x[1], right));
    builder.select(builder.is_not_zero(amount), joined, x[usize::from(!is_left)])
}

/// The low 32 bits of a wider integer, and the rest.
fn split(builder: &Builder, value: Value) -> [Value; 2] {
    let (context, high) = (builder.context(), builder.lshr(value, value.ty().constant(32)));
    [builder.resize(value, context.int(32), false), builder.resize(high, context.int(value.ty().bits() - 32), false)]
}

/// Gives 32 bits.
fn count_bits(builder: &Builder, name: &str, value: Value) -> Value {
    let (context, bits) = (builder.context(), i64::from(value.ty().bits()));
    if bits <= 32 {
        let (word, zero_is_poison) = (builder.resize(value, context.int(32), false), context.bool(false));
        return match name {
            "ctpop" => builder.math("llvm.ctpop", &[word]),
            "ctlz" => builder.sub(builder.math("llvm.ctlz", &[word, zero_is_poison]), context.i32(32 - bits)),
            _ => builder.math("llvm.cttz", &[builder.or(word, context.i32(1 << bits)), zero_is_poison]),
        };
    }
    let [low, high] = split(builder, value);
    let [first, second] = if name == "ctlz" { [high, low] } else { [low, high] };
    let count = count_bits(builder, name, first);
    let both = builder.add(count, count_bits(builder, name, second));
    if name == "ctpop" { both } else { builder.select(builder.is_not_zero(first), count, both) }
}

fn reverse(builder: &Builder, value: Value) -> Value {
    let (ty, bits) = (value.ty(), i64::from(value.ty().bits()));
    if bits <= 32 {
        let word = builder.math("llvm.bitreverse", &[builder.resize(value, builder.context().int(32), false)]);
        return builder.resize(builder.lshr(word, word.ty().constant(32 - bits)), ty, false);
    }
    let [low, high] = split(builder, value).map(|half| builder.resize(reverse(builder, half), ty, false));
    builder.or(builder.shl(low, ty.constant(bits - 32)), high)
}
