// Correctly rounded division, square root and fused multiply-add, of which Vulkan promises none.
//
// `T` is the type, `U` and `S` the integers of its size, and `WIDE` the one of twice that. The back end links these
// after it has optimized, so they hold no pointer, and no operation that it would have to replace in turn.
#define NAMED(NAME) CONCAT(NAME##_, SUFFIX)
#define BIAS ((1 << (BITS(T) - FRACTION_BITS - 2)) - 1)
#define LEADING_ONE ((U)1 << FRACTION_BITS)
#define SIGN_MASK ((U)1 << (BITS(U) - 1))
#define INF ((T)INFINITY)

HELPER U bits_of(T x) { return AS(U, x); }
HELPER T from_bits(U bits) { return AS(T, bits); }
HELPER bool is_finite_nonzero(T x) { return (ABS(x) < INF) & (x != 0); }

// Where the GPU flushes denormals, these routines do too. Its comparisons would disagree with the bits.
HELPER T flushed(T x) {
    bool flushes = BITS(T) == 32 && !__profile_keeps_denormals();
    return flushes && (bits_of(x) & ~SIGN_MASK) < LEADING_ONE ? from_bits(bits_of(x) & SIGN_MASK) : x;
}

// The magnitude is `digits` 2^(exponent - FRACTION_BITS), and the top digit is `LEADING_ONE`.
typedef struct {
    U digits;
    int exponent;
} Unpacked;

HELPER Unpacked unpack(T x) {
    int biased = (bits_of(x) & ~SIGN_MASK) >> FRACTION_BITS;
    U digits = (bits_of(x) & (LEADING_ONE - 1)) | (biased ? LEADING_ONE : 0);
    int shift = __builtin_clzg(digits, BITS(U)) - (BITS(U) - 1 - FRACTION_BITS);
    return (Unpacked){digits << shift, at_least(biased, 1) - BIAS - shift};
}

// The top digit is the second bit from the top, and counts 2^exponent. The lowest is set if any were lost.
HELPER T round_and_pack(U sign, U digits, int exponent) {
    int biased = exponent + BIAS, dropped = BITS(U) - 2 - FRACTION_BITS + at_least(1 - biased, 0);
    U kept = (digits + ((U)1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    U bits = ((U)(at_least(biased, 1) - 1) << FRACTION_BITS) + (dropped < BITS(U) ? kept : 0);
    return flushed(from_bits((sign & SIGN_MASK) | (biased > 2 * BIAS ? bits_of(INF) : bits)));
}

HELPER int exponent_of(T x) { return (int)((bits_of(x) & ~SIGN_MASK) >> FRACTION_BITS) - BIAS; }

// What brings a `double` into the range of `float`.
HELPER T scale_of(int exponent) { return BITS(T) == 32 ? 1 : from_bits((U)(BIAS - exponent) << FRACTION_BITS); }

// Both start from `float`, for a number that is far from the ends of its own range. Two steps of Newton's method then
// reach the bits of a `double`.
HELPER T reciprocal(T x) {
    T scale = scale_of(exponent_of(x)), r = __spirv_divide_f32(1, x * scale) * scale;
    _Pragma("unroll") for (int step = 0; step < NEWTON_STEPS; step++)
        r += r * (1 - x * r);
    return r;
}

HELPER T reciprocal_root(T x) {
    T scale = scale_of(exponent_of(x) >> 1), r = __spirv_rsqrt_f32(x * scale * scale) * scale;
    _Pragma("unroll") for (int step = 0; step < NEWTON_STEPS; step++)
        r += r * (T)0.5 * (1 - x * r * r);
    return r;
}

HELPER S nearest_quotient(S rest, U divisor) { return (int)RINT(__spirv_divide_f32(rest, divisor)); }

// The estimate is off by a few units, so its remainder is right although the terms overflow.
HELPER T divide_in_integers(T x, T y) {
    Unpacked a = unpack(x), b = unpack(y);
    int is_less = a.digits < b.digits;
    U dividend = a.digits << is_less, scaled = dividend << (FRACTION_BITS + 1);
    U quotient = (U)((T)dividend * reciprocal(b.digits) * (T)(2 * LEADING_ONE));
    quotient += nearest_quotient(scaled - quotient * b.digits, b.digits);
    S rest = scaled - quotient * b.digits;
    U digits = (quotient - (rest < 0)) << (BITS(U) - 3 - FRACTION_BITS) | (rest != 0);
    T result = round_and_pack(bits_of(x) ^ bits_of(y), digits, a.exponent - b.exponent - is_less);
    T inverse = COPYSIGN(y == 0 ? INF : ABS(y) == INF ? 0 : 1, y);
    return is_finite_nonzero(x) && is_finite_nonzero(y) ? result : y != y ? y : x * inverse;
}

HELPER T root_in_integers(T x) {
    Unpacked a = unpack(x);
    U radicand = a.digits << (a.exponent & 1), scaled = radicand << (FRACTION_BITS + 2);
    T near_one = (T)radicand * (1 / (T)LEADING_ONE);
    U root = (U)(near_one * reciprocal_root(near_one) * (T)(2 * LEADING_ONE));
    root += nearest_quotient(scaled - root * root, 2 * root);
    S rest = scaled - root * root;
    T result = round_and_pack(0, (root - (rest < 0)) << (BITS(U) - 3 - FRACTION_BITS) | (rest != 0), a.exponent >> 1);
    return x < 0 ? (T)NAN : is_finite_nonzero(x) ? result : x;
}

// No remainder of such numbers leaves the normal range.
HELPER bool is_moderate(T x) { return (ABS(x) > 1 / MODERATE) & (ABS(x) < MODERATE); }

// Of the two numbers around the quotient, the nearer leaves the smaller remainder.
T NAMED(__vulkan_exact_divide)(T x, T y) {
    if (__builtin_expect(!NAMED(__profile_fuses)() || !is_moderate(x) || !is_moderate(y), 0))
        return divide_in_integers(flushed(x), flushed(y));
    T r = reciprocal(y), estimate = x * r, quotient = FMA(FMA(-y, estimate, x), r, estimate);
    T rest = FMA(-y, quotient, x), other = from_bits(bits_of(quotient) + ((rest < 0) == (x < 0) ? 1 : -1));
    return ABS(FMA(-y, other, x)) < ABS(rest) ? other : quotient;
}

// Tuckerman's test tells whether a neighbour is nearer.
T NAMED(__vulkan_exact_sqrt)(T x) {
    if (__builtin_expect(!NAMED(__profile_fuses)() || !is_moderate(x) || x < 0, 0))
        return root_in_integers(flushed(x));
    T r = reciprocal_root(x), estimate = x * r, root = FMA(FMA(-estimate, estimate, x), r * (T)0.5, estimate);
    T below = from_bits(bits_of(root) - 1), above = from_bits(bits_of(root) + 1);
    return FMA(-below, root, x) <= 0 ? below : FMA(-above, root, x) > 0 ? above : root;
}

// The lowest bit of the result tells whether any were lost.
HELPER WIDE shift_out(WIDE digits, int count) {
    count = at_most(count, BITS(WIDE) - 1);
    WIDE kept = digits >> count;
    return kept | (kept << count != digits);
}

T NAMED(__vulkan_exact_fma)(T x, T y, T z) {
    x = flushed(x), y = flushed(y), z = flushed(z);
    if (!is_finite_nonzero(x) || !is_finite_nonzero(y))
        return x * y + z;
    if (!is_finite_nonzero(z))
        return z == 0 ? x * y : z;
    // Both terms count 2^exponent in the third bit from the top.
    Unpacked a = unpack(x), b = unpack(y), c = unpack(z);
    int own = a.exponent + b.exponent + 1, exponent = at_least(own, c.exponent);
    WIDE product = shift_out((WIDE)a.digits * b.digits << (BITS(WIDE) - 4 - 2 * FRACTION_BITS), exponent - own);
    WIDE addend = shift_out((WIDE)c.digits << (BITS(WIDE) - 3 - FRACTION_BITS), exponent - c.exponent);
    U sign = bits_of(x) ^ bits_of(y);
    bool is_larger = product >= addend, cancels = (sign ^ bits_of(z)) & SIGN_MASK;
    WIDE sum = !cancels ? product + addend : is_larger ? product - addend : addend - product;
    int shift = __builtin_clzg(sum | 1) - 1;
    U digits = shift_out(sum << shift, BITS(U));
    return sum == 0 ? 0 : round_and_pack(is_larger ? sign : bits_of(z), digits, exponent + 1 - shift);
}

// The two results of `llvm.frexp`.
int NAMED(__vulkan_exponent)(T x) { return is_finite_nonzero(x) ? unpack(x).exponent + 1 : 0; }

T NAMED(__vulkan_fraction)(T x) {
    return is_finite_nonzero(x) ? COPYSIGN(from_bits(unpack(x).digits - LEADING_ONE + bits_of((T)0.5)), x) : x;
}
