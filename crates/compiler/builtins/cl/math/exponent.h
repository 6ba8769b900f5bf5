// The functions that read or change the exponent.
HELPER bool is_finite_nonzero(T x) { return ABS(x) < INF && x != 0; }

BUILTIN T frexp(T x, private int *exponent) {
    bool denormal = ABS(x) < LEAST_NORMAL;
    U bits = bits_of(denormal ? x * INTEGRAL : x);
    int biased = (bits & EXPONENT_MASK) >> FRACTION_BITS;
    *exponent = is_finite_nonzero(x) ? biased - (denormal ? BIAS - 1 + FRACTION_BITS : BIAS - 1) : 0;
    // Some GPUs take a denormal for zero in a comparison, and yet keep it in a sum.
    T special = ABS(x) < INF ? from_bits(bits_of(x) & SIGN_MASK) : x + x;
    return is_finite_nonzero(x) ? from_bits((bits & ~EXPONENT_MASK) | bits_of((T)0.5)) : special;
}

HELPER int exponent_of(T x) {
    int exponent;
    frexp(x, &exponent);
    return exponent - 1;
}

BUILTIN int ilogb(T x) { return is_finite_nonzero(x) ? exponent_of(x) : x == 0 ? FP_ILOGB0 : INT_MAX; }

BUILTIN T logb(T x) { return is_finite_nonzero(x) ? exponent_of(x) : x == 0 ? -INF : x * x; }

// Only the second product rounds.
BUILTIN T ldexp(T x, int n) {
    if (__ferrocl_has_exponents())
        return PRIMITIVE(scale)(x, n);
    int exponent;
    T fraction = frexp(x, &exponent);
    int biased = between(exponent + between(n, -4 * BIAS, 4 * BIAS), 4 - 2 * BIAS, 2 * BIAS) + 2 * BIAS;
    return fraction * from_bits((U)(biased >> 1) << FRACTION_BITS) * from_bits((U)((biased + 1) >> 1) << FRACTION_BITS);
}
