// Sine, cosine and tangent. All start from the same two polynomials, which a kernel that needs several computes once.

// The angle is `quarters` pi / 2 + `rest`. Only the two lowest bits of `quarters` count.
typedef struct {
    U quarters;
    T rest;
} Angle;

typedef enum { SINE, COSINE, TANGENT } Ratio;

HELPER T ratio(Angle angle, Ratio which) {
    T r = angle.rest, square = r * r;
    T sine = ODD_POLYNOMIAL(SIN, r, square), cosine = MAD(POLYNOMIAL(COS, square), square, 1);
    bool odd = angle.quarters & 1;
    T opposite = odd ? cosine : sine, adjacent = odd ? sine : cosine;
    if (which == TANGENT)
        return flip_sign(opposite / adjacent, angle.quarters << (BITS(U) - 1));
    return flip_sign(which == SINE ? opposite : adjacent, (angle.quarters + which) << (BITS(U) - 2));
}

#define NEAR_LIMIT \
    BY_TYPE((__ferrocl_has_fma() || __ferrocl_has_double() ? 0x1p17f : 0x1p8f), (__ferrocl_has_fma() ? 0x1p40 : 0x1p20))

// Cody and Waite's reduction.
HELPER Angle near_angle(T a) {
    T rounded = MAD(a, M_2_PI, ROUNDER), n = rounded - ROUNDER;
    if (__ferrocl_has_fma())
        return (Angle){bits_of(rounded), FMA(n, -HALF_PI[2], FMA(n, -HALF_PI[1], FMA(n, -HALF_PI[0], a)))};
#if IS_FLOAT
    if (!__ferrocl_has_double()) {
        constant float *pieces = HALF_PI_SINGLES;
        return (Angle){bits_of(rounded), a - n * pieces[0] - n * pieces[1] - (n * pieces[2] + n * pieces[3])};
    }
#endif
    double rest = a;
#pragma unroll
    for (int k = 0; k < COUNT(HALF_PI_SHORT); k++)
        rest -= n * HALF_PI_SHORT[k];
    return (Angle){bits_of(rounded), rest};
}

#if IS_FLOAT
HELPER ulong two_over_pi_from(uint bit) {
    return __builtin_elementwise_fshl(TWO_OVER_PI_WORDS[bit / 32], TWO_OVER_PI_WORDS[bit / 32 + 1], bit);
}

// Payne and Hanek's reduction: only 96 bits of 2 / pi bear on the fraction of a turn.
HELPER Angle far_angle_in_integers(float a) {
    ulong digits = (bits_of(a) & FRACTION_MASK) | (FRACTION_MASK + 1);
    uint first = at_least((int)(bits_of(a) >> FRACTION_BITS) - BIAS, 0) - FRACTION_BITS - 2 + 32;
    ulong turns = (digits * two_over_pi_from(first) << 32) + digits * two_over_pi_from(first + 32) +
                  (digits * two_over_pi_from(first + 64) >> 32);
    float rest = mul_hi((long)(turns << 2), (long)(M_PI_2 * 0x1p62)) * 0x1p-62f;
    return (Angle){(turns + (1ul << 61)) >> 62, a < INF ? rest : NOT_A_NUMBER};
}

// The product with each piece of 2 / pi is exact in `double`, and so is dropping its whole turns.
HELPER Angle far_angle(float a) {
    if (!__ferrocl_has_double())
        return far_angle_in_integers(a);
    double quarters = ROUNDER, rest = 0;
#pragma nounroll
    for (int k = 0; k < COUNT(TWO_OVER_PI); k++) {
        double piece = a * TWO_OVER_PI[k];
        rest += piece - 4 * RINT(piece / 4);
        quarters += RINT(rest);
        rest -= RINT(rest);
    }
    return (Angle){bits_of((float)quarters), rest * M_PI_2};
}
#else
HELPER ulong two_over_pi_from(uint bit) {
    return __builtin_elementwise_fshl(TWO_OVER_PI[bit / 64], TWO_OVER_PI[bit / 64 + 1], (ulong)bit);
}

// Payne and Hanek's reduction: only 192 bits of 2 / pi bear on the fraction of a turn.
HELPER Angle far_angle(double a) {
    ulong digits = (bits_of(a) & FRACTION_MASK) | (FRACTION_MASK + 1);
    uint first = at_least((int)(bits_of(a) >> FRACTION_BITS) - BIAS, 0) - FRACTION_BITS - 2 + 64;
    ulong middle = two_over_pi_from(first + 64), carried = mul_hi(digits, two_over_pi_from(first + 128));
    ulong low = digits * middle + carried;
    ulong high = digits * two_over_pi_from(first) + mul_hi(digits, middle) + (low < carried);
    Pair quarter = exact_sum((long)(high << 2) >> 11 << 11, (long)((high & 511) << 44 | low >> 20) * 0x1p-42);
    quarter.low += (int)(low & 0xfffff) * 0x1p-62;
    Pair rest = product(quarter, pair(HALF_PI[0] * 0x1p-64, HALF_PI[1] * 0x1p-64));
    return (Angle){(high + (1ul << 61)) >> 62, a < INF ? rest.high + rest.low : NOT_A_NUMBER};
}
#endif

OUTLINED T OUT_OF_LINE(far_ratio)(T a, int which) { return ratio(far_angle(a), which); }

HELPER T any_ratio(T a, Ratio which) {
    T result = ratio(near_angle(a), which);
    if (RARELY(a > NEAR_LIMIT))
        result = OUT_OF_LINE(far_ratio)(a, which);
    return result;
}

BUILTIN T sin(T x) { return with_sign_of(any_ratio(ABS(x), SINE), x); }
BUILTIN T cos(T x) { return any_ratio(ABS(x), COSINE); }
BUILTIN T tan(T x) { return with_sign_of(any_ratio(ABS(x), TANGENT), x); }

BUILTIN T sincos(T x, private T *cosine) {
    *cosine = cos(x);
    return sin(x);
}

// Of pi a. Adding zero makes every zero positive.
HELPER T ratio_in_half_turns(T a, Ratio which) {
    a = MAD(RINT(a / 2), -2, a);
    T rounded = MAD(a, 2, ROUNDER);
    return ratio((Angle){bits_of(rounded), MAD(rounded - ROUNDER, -0.5, a) * (T)M_PI}, which) + 0;
}

BUILTIN T sinpi(T x) { return with_sign_of(ratio_in_half_turns(ABS(x), SINE), x); }
BUILTIN T cospi(T x) { return ratio_in_half_turns(ABS(x), COSINE); }
BUILTIN T tanpi(T x) { return sinpi(x) / cospi(x); }
