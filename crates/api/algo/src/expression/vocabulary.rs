//! The words of OpenCL C that a formula may use. Each list is exact: any other name may be one of the user's structs.

use super::types::{Scalar, Type};

const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];
/// The built-in functions that take no pointer and have no effect.
const FUNCTIONS: [(Signature, &str); 9] = [
    (
        Signature::Floats,
        "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc \
         erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot lgamma log log2 log10 log1p logb mad maxmag \
         minmag nextafter pow powr remainder rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc degrees \
         mix radians step smoothstep sign cross normalize",
    ),
    (Signature::Numbers, "min max clamp"),
    (Signature::Measure, "dot distance length"),
    (
        Signature::Test,
        "isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal \
         isordered isunordered signbit",
    ),
    (Signature::FloatAndInteger, "ldexp pown rootn"),
    (Signature::Select, "select"),
    (
        Signature::Integers,
        "abs abs_diff add_sat hadd rhadd clz mad_hi mad_sat mul_hi rotate sub_sat upsample popcount mad24 mul24 nan",
    ),
    (Signature::Gives(Type::Number(Scalar::Int, 1)), "any all"),
    (Signature::Other, "ilogb bitselect shuffle shuffle2"),
];
/// Those that follow `native_` or `half_`.
const APPROXIMATIONS: &str = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan";
const CONSTANTS: [(Scalar, &str); 6] = [
    (
        Scalar::Int,
        "true false CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX SCHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX \
         INT_MAX INT_MIN",
    ),
    (Scalar::UInt, "UINT_MAX"),
    (Scalar::Long, "LONG_MAX LONG_MIN"),
    (Scalar::ULong, "ULONG_MAX"),
    (Scalar::Float, "INFINITY NAN MAXFLOAT HUGE_VALF"),
    (Scalar::Double, "HUGE_VAL"),
];
/// Those that follow `M_`, and may end in `_F` or `_H`.
const MATH_CONSTANTS: &str = "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2";
/// Those that follow `FLT_`, `DBL_` or `HALF_`.
const FLOAT_LIMITS: &str = "MAX MIN EPSILON";
const FLOAT_COUNTS: &str = "DIG MANT_DIG MAX_10_EXP MAX_EXP MIN_10_EXP MIN_EXP RADIX";
/// The binary operators, from those that bind the least.
const LEVELS: [&str; 10] = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"];

/// What a function takes and gives.
#[derive(Clone)]
pub enum Signature {
    /// Floats of one type, and that type.
    Floats,
    /// As `Floats`, but never of `double`.
    Singles,
    /// Floats or integers of one type, and that type.
    Numbers,
    /// Floats of one type, and their scalar.
    Measure,
    /// Floats of one type, and a truth in each lane.
    Test,
    /// A float and an integer, and the first's type.
    FloatAndInteger,
    /// Two numbers of one type and a condition, and that type.
    Select,
    /// Integers, whose type matters too much to be changed.
    Integers,
    Gives(Type),
    Other,
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item == word)
}

/// How tightly `token` binds, if it is a binary operator.
pub fn precedence(token: &str) -> Option<usize> {
    LEVELS.iter().position(|level| is_in(level, token))
}

/// That of `word`, if it is a function.
pub fn signature(word: &str) -> Option<Signature> {
    match word.split_once('_') {
        Some(("as", target)) => Type::number(target).map(Signature::Gives),
        Some(("convert", rest)) => {
            let mut unrounded = ROUNDINGS.iter().filter_map(|rounding| rest.strip_suffix(rounding));
            unrounded
                .find_map(|target| Type::number(target.strip_suffix("_sat").unwrap_or(target)))
                .map(Signature::Gives)
        }
        Some(("native" | "half", rest)) => is_in(APPROXIMATIONS, rest).then_some(Signature::Singles),
        Some(("fast", "distance" | "length")) => Some(Signature::Gives(Type::Number(Scalar::Float, 1))),
        Some(("fast", "normalize")) => Some(Signature::Singles),
        _ => FUNCTIONS.into_iter().find(|(_, names)| is_in(names, word)).map(|(signature, _)| signature),
    }
}

/// The type of `word` if it is a constant, and whether it is like a literal with no suffix.
pub fn constant(word: &str) -> Option<(Scalar, bool)> {
    let limit = |scalar, name| match name {
        _ if is_in(FLOAT_COUNTS, name) => Some((Scalar::Int, false)),
        _ => is_in(FLOAT_LIMITS, name).then_some((scalar, false)),
    };
    match word.split_once('_') {
        Some(("M", rest)) => [("", Scalar::Double), ("_F", Scalar::Float), ("_H", Scalar::Half)]
            .into_iter()
            .find(|(suffix, _)| rest.strip_suffix(suffix).is_some_and(|name| is_in(MATH_CONSTANTS, name)))
            .map(|(suffix, scalar)| (scalar, suffix.is_empty())),
        Some(("FLT", rest)) => limit(Scalar::Float, rest),
        Some(("DBL", rest)) => limit(Scalar::Double, rest),
        Some(("HALF", rest)) => limit(Scalar::Half, rest),
        _ => CONSTANTS.into_iter().find(|(_, names)| is_in(names, word)).map(|(scalar, _)| (scalar, false)),
    }
}

/// How many components of the vector `of` the name `word` selects, if it selects any.
pub fn swizzle_lanes(word: &str, of: &Type) -> Option<usize> {
    let count = |text: &str, letters: &str| {
        (!text.is_empty() && text.chars().all(|c| letters.contains(c))).then_some(text.len())
    };
    if is_in("lo hi even odd", word) {
        return Some(if let Type::Number(_, lanes) = of { lanes.div_ceil(2) } else { 1 });
    }
    let numbered = || count(word.strip_prefix(['s', 'S'])?, "0123456789abcdefABCDEF");
    count(word, "xyzw").or_else(|| count(word, "rgba")).or_else(numbered)
}

/// Whether it is an integer or floating-point literal.
pub fn is_literal(token: &str) -> bool {
    let token = token.to_ascii_lowercase();
    let (text, radix, exponent_mark) = token.strip_prefix("0x").map_or((&*token, 10, 'e'), |rest| (rest, 16, 'p'));
    let (mantissa, rest) = text.split_at(text.find(|c: char| !c.is_digit(radix) && c != '.').unwrap_or(text.len()));
    let points = mantissa.matches('.').count();
    if points > 1 || points == mantissa.len() {
        return false;
    }
    let is_float_suffix = |suffix| matches!(suffix, "" | "f" | "h");
    match rest.strip_prefix(exponent_mark) {
        Some(signed) => {
            let exponent = signed.strip_prefix(['+', '-']).unwrap_or(signed);
            let suffix = exponent.trim_start_matches(|c: char| c.is_ascii_digit());
            suffix.len() < exponent.len() && is_float_suffix(suffix)
        }
        None if points == 1 => radix == 10 && is_float_suffix(rest),
        None => matches!(rest, "" | "u" | "l" | "ul" | "lu"),
    }
}
