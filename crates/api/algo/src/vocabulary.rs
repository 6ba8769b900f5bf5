//! The words of OpenCL C that a formula may use. Each list is exact: any other name may be one of the user's structs.

const SCALARS: &str = "char uchar short ushort int uint long ulong half float double";
const VECTOR_SIZES: [&str; 6] = ["", "2", "3", "4", "8", "16"];
const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];
/// The built-in functions that take no pointer and have no effect.
const FUNCTIONS: &str = "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos \
    cosh cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp lgamma log log2 \
    log10 log1p logb mad maxmag minmag nan nextafter pow pown powr remainder rint rootn round rsqrt sin sinh sinpi \
    sqrt tan tanh tanpi tgamma trunc abs abs_diff add_sat hadd rhadd clamp clz mad_hi mad_sat max min mul_hi rotate \
    sub_sat upsample popcount mad24 mul24 degrees mix radians step smoothstep sign cross dot distance length normalize \
    fast_distance fast_length fast_normalize isequal isnotequal isgreater isgreaterequal isless islessequal \
    islessgreater isfinite isinf isnan isnormal isordered isunordered signbit any all bitselect select shuffle \
    shuffle2";
/// Those that follow `native_` or `half_`.
const APPROXIMATIONS: &str = "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan";
const CONSTANTS: &str = "true false INFINITY NAN MAXFLOAT HUGE_VAL HUGE_VALF CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX \
    SCHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX";
/// Those that follow `M_`, and may end in `_F` or `_H`.
const MATH_CONSTANTS: &str = "E LOG2E LOG10E LN2 LN10 PI PI_2 PI_4 1_PI 2_PI 2_SQRTPI SQRT2 SQRT1_2";
/// Those that follow `FLT_`, `DBL_` or `HALF_`.
const FLOAT_LIMITS: &str = "DIG MANT_DIG MAX_10_EXP MAX_EXP MIN_10_EXP MIN_EXP RADIX MAX MIN EPSILON";
const BINARY_OPERATORS: &str = "<< >> <= >= == != && || + - * / % < > & | ^ ,";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item == word)
}

pub fn is_binary_operator(token: &str) -> bool {
    is_in(BINARY_OPERATORS, token)
}

pub fn is_type(word: &str) -> bool {
    VECTOR_SIZES.iter().filter_map(|size| word.strip_suffix(size)).any(|scalar| is_in(SCALARS, scalar))
}

pub fn is_function(word: &str) -> bool {
    match word.split_once('_') {
        Some(("as", target)) => is_type(target),
        Some(("convert", rest)) => {
            let mut unrounded = ROUNDINGS.iter().filter_map(|rounding| rest.strip_suffix(rounding));
            unrounded.any(|target| is_type(target.strip_suffix("_sat").unwrap_or(target)))
        }
        Some(("native" | "half", rest)) => is_in(APPROXIMATIONS, rest),
        _ => is_in(FUNCTIONS, word),
    }
}

pub fn is_constant(word: &str) -> bool {
    match word.split_once('_') {
        Some(("M", rest)) => ["", "_F", "_H"]
            .iter()
            .filter_map(|suffix| rest.strip_suffix(suffix))
            .any(|name| is_in(MATH_CONSTANTS, name)),
        Some(("FLT" | "DBL" | "HALF", rest)) => is_in(FLOAT_LIMITS, rest),
        _ => is_in(CONSTANTS, word),
    }
}

/// Whether it selects components of a vector.
pub fn is_swizzle(word: &str) -> bool {
    let is_made_of = |text: &str, letters: &str| !text.is_empty() && text.chars().all(|c| letters.contains(c));
    is_in("lo hi even odd", word)
        || is_made_of(word, "xyzw")
        || is_made_of(word, "rgba")
        || word.strip_prefix(['s', 'S']).is_some_and(|indices| is_made_of(indices, "0123456789abcdefABCDEF"))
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
