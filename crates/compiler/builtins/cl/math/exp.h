// The exponential functions: 2^n times a polynomial of what is left.

// Beyond this power of two, in either direction, every result is infinite or zero.
#define EXP2_LIMIT ((T)(BIAS + FRACTION_BITS + 3))
#define EXP_LIMIT (EXP2_LIMIT * (T)M_LN2)
// Leaves n + 2 BIAS in the low bits: the sum of the exponent fields of two factors of 2^n.
#define EXP_ROUNDER (ROUNDER + 2 * BIAS)

// In two steps, so that the result may overflow or be denormal.
HELPER T times_power_of_two(T x, T rounded) {
    if (__ferrocl_has_exponents())
        return PRIMITIVE(scale)(x, rounded - EXP_ROUNDER);
    U first = bits_of(rounded) << (FRACTION_BITS - 1) & EXPONENT_MASK;
    return x * from_bits(first) * from_bits((bits_of(rounded) << FRACTION_BITS) - first);
}

HELPER T minus_multiple(T x, T n, constant T *pieces) { return MAD(n, -pieces[1], MAD(n, -pieces[0], x)); }

// 2^shift e^x, for x within `EXP_LIMIT`.
HELPER T shifted_exp(T x, int shift) {
    T rounded = MAD(x, M_LOG2E, EXP_ROUNDER + shift), r = minus_multiple(x, rounded - (EXP_ROUNDER + shift), LN_2);
    return times_power_of_two(MAD(MAD(POLYNOMIAL(EXP, r), r, 1), r, 1), rounded);
}

BUILTIN T exp(T x) { return shifted_exp(between(x, -EXP_LIMIT, EXP_LIMIT), 0); }

BUILTIN T exp2(T x) {
    x = between(x, -EXP2_LIMIT, EXP2_LIMIT);
    T rounded = x + EXP_ROUNDER, r = x - (rounded - EXP_ROUNDER);
    return times_power_of_two(MAD(POLYNOMIAL(EXP2, r), r, 1), rounded);
}

BUILTIN T exp10(T x) {
    x = between(x, -EXP2_LIMIT * LOG10_2[0], EXP2_LIMIT * LOG10_2[0]);
    T rounded = MAD(x, M_LN10 / M_LN2, EXP_ROUNDER), r = minus_multiple(x, rounded - EXP_ROUNDER, LOG10_2);
    return times_power_of_two(MAD(POLYNOMIAL(EXP10, r), r, 1), rounded);
}

// Works on half of the result, since 2^n alone may overflow.
BUILTIN T expm1(T x) {
    T bounded = between(x, (T)-40, (T)((BIAS + 1.25) * M_LN2));
    T n = RINT(bounded * (T)M_LOG2E), r = minus_multiple(bounded, n, LN_2), scale = power_of_two(n - 1);
    T near = MAD(r * r, POLYNOMIAL(EXPM1, r), r);
    return n == 0 ? COPYSIGN(near, x) : 2 * MAD(scale, near, scale - (T)0.5);
}

// Close enough to correct rounding that a result which `T` can hold comes out exactly.
HELPER T exp_of_pair(Pair x) {
    T high = between(x.high, -EXP_LIMIT, EXP_LIMIT), low = ABS(x.high) < EXP_LIMIT ? x.low : 0;
    T rounded = MAD(high, M_LOG2E, EXP_ROUNDER), n = rounded - EXP_ROUNDER;
    T most = MAD(n, -LN_2[0], high), little = MAD(n, -LN_2[1], low), r = most + little;
    Pair start = ordered_sum((T)1, most);
    return times_power_of_two(start.high + MAD(r * r, POLYNOMIAL(EXPM1, r), start.low + little), rounded);
}
