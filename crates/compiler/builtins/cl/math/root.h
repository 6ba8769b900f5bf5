// `rsqrt`, `cbrt` and `hypot`.

// The value is 2^exponent (1 + fraction), where 1 + fraction is within a factor of sqrt(2) from 1.
typedef struct {
    T exponent, fraction;
} Parts;

// With these instructions, the parts of zero, infinity and negative numbers are those of their logarithms.
HELPER Parts parts_of_any(T x) {
    T exponent = PRIMITIVE(exponent)(x), significand = PRIMITIVE(significand)(x);
    bool halve = significand >= (T)M_SQRT2;
    return (Parts){halve ? exponent + 1 : exponent, (halve ? significand / 2 : significand) - 1};
}

HELPER Parts parts_of_normal(T x, T scaled_by) {
    U least = bits_of((T)M_SQRT1_2), bits = bits_of(x) + (bits_of((T)1) - least);
    T exponent = from_bits(bits >> FRACTION_BITS | bits_of(INTEGRAL)) - (INTEGRAL + BIAS + scaled_by);
    return (Parts){exponent, from_bits((bits & FRACTION_MASK) + least) - 1};
}

HELPER Parts parts_of(T x) {
    if (__ferrocl_has_exponents())
        return parts_of_any(x);
    bool denormal = x < LEAST_NORMAL;
    return parts_of_normal(denormal ? x * INTEGRAL : x, denormal ? FRACTION_BITS : 0);
}

#if IS_FLOAT
HELPER float refine_rsqrt(float x, float estimate) {
    if (__ferrocl_estimate_bits() >= 22)
        return estimate;
    float error = MAD(-x * estimate, estimate, 1);
    if (__ferrocl_estimate_bits() >= 14)
        return MAD(estimate * 0.5f, error, estimate);
    return MAD(estimate * error, MAD(error, 0.375f, 0.5f), estimate);
}

HELPER float rsqrt_of_normal(float x) { return refine_rsqrt(x, __ferrocl_rsqrt_estimate(x)); }

// The estimate is exact for zero and infinity, of which refining makes a NaN.
HELPER float rsqrt_unless_denormal(float x) {
    float estimate = __ferrocl_rsqrt_estimate(x), refined = refine_rsqrt(x, estimate);
    return refined == refined ? refined : estimate;
}

BUILTIN float rsqrt(float x) {
    bool scale = __ferrocl_estimate_bits() < 14 && x < FLT_MIN;
    float root = rsqrt_unless_denormal(scale ? x * 0x1p24f : x);
    return scale ? root * 0x1p12f : root;
}
#else
HELPER double rsqrt_of_normal(double x) { return 1 / SQRT(x); }

BUILTIN double rsqrt(double x) { return rsqrt_of_normal(x); }
#endif

// A polynomial gives half of the bits, and a step of Newton's method the rest.
BUILTIN T cbrt(T x) {
    Parts parts = parts_of(ABS(x));
    T thirds = RINT(parts.exponent * (T)(1.0 / 3)), left = MAD(thirds, -3, parts.exponent);
    T cube = (1 + parts.fraction) * power_of_two(left);
    T root = POLYNOMIAL(CBRT, parts.fraction) * (left > 0 ? CBRT_2[0] : left < 0 ? 1 / CBRT_2[0] : 1);
    root = MAD(MAD(root * root, -root, cube) / (root * root), 1.0 / 3, root);
    return is_finite_nonzero(x) ? COPYSIGN(root * power_of_two(thirds), x) : x + x;
}

// A power of two after which the squares of values up to `largest` neither overflow nor lose bits that matter.
HELPER T scale_for_squares(T largest) {
    T limit = BY_TYPE(0x1p50f, 0x1p500);
    return largest > limit ? BY_TYPE(0x1p-70f, 0x1p-600) : largest < 1 / limit ? BY_TYPE(0x1p90f, 0x1p700) : 1;
}

HELPER T inverse_of_power_of_two(T x) { return from_bits(2 * bits_of((T)1) - bits_of(x)); }

BUILTIN T hypot(T x, T y) {
    T scale = scale_for_squares(at_least(ABS(x), ABS(y))), a = x * scale, b = y * scale;
    return ABS(x) == INF || ABS(y) == INF ? INF : SQRT(MAD(a, a, b * b)) * inverse_of_power_of_two(scale);
}
