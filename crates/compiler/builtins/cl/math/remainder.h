// `fmod`, `remainder` and `remquo`, which are exact.
#define QUOTIENT_MASK 127

typedef struct {
    T quotient, rest;
} Division;

// The rounded quotient is at most one too large, while it is less than `INTEGRAL`.
HELPER Division divide_near(T a, T divisor) {
    T quotient = TRUNC(a / divisor), rest = a < divisor ? a : FMA(-quotient, divisor, a);
    return rest < 0 ? (Division){quotient - 1, rest + divisor} : (Division){quotient, rest};
}

OUTLINED T OUT_OF_LINE(long_division)(T a, T divisor) {
    a = a < INF && divisor > 0 ? a : NOT_A_NUMBER;
    while (a >= divisor) {
        int excess = exponent_of(a) - exponent_of(divisor) - (FRACTION_BITS - 2);
        a = divide_near(a, ldexp(divisor, at_least(excess, 0))).rest;
    }
    return a;
}

// Only the low bits of the quotient are right.
HELPER Division divide(T a, T divisor) {
    if (RARELY(a >= divisor * (INTEGRAL / 2)))
        a = OUT_OF_LINE(long_division)(a, divisor * (QUOTIENT_MASK + 1));
    return divide_near(a, divisor);
}

// A rest from a tiny divisor may be denormal, and so flushed. Then both operands are scaled up, and this gives the way back.
HELPER T avoid_denormals(private T *a, private T *divisor) {
    if (RARELY(*divisor < LEAST_NORMAL * INTEGRAL * 2)) {
        *divisor *= INTEGRAL * 2;
        *a = OUT_OF_LINE(long_division)(*a, *divisor) * (INTEGRAL * 2);
        return 1 / (INTEGRAL * 2);
    }
    return 1;
}

BUILTIN T fmod(T x, T y) {
    T a = ABS(x), divisor = ABS(y), scale = avoid_denormals(&a, &divisor);
    return COPYSIGN(divide(a, divisor).rest * scale, x);
}

BUILTIN T remquo(T x, T y, private int *quotient) {
    T a = ABS(x), divisor = ABS(y), scale = avoid_denormals(&a, &divisor);
    Division division = divide(a, divisor);
    T rest = division.rest, short_by = divisor - rest;
    int count = bits_of(division.quotient + INTEGRAL) & QUOTIENT_MASK;
    bool up = rest > short_by || (rest == short_by && (count & 1));
    count = rest == rest ? (count + up) & QUOTIENT_MASK : 0;
    *quotient = is_negative(x) != is_negative(y) ? -count : count;
    return with_sign_of((up ? -short_by : rest) * scale, x);
}

BUILTIN T remainder(T x, T y) {
    int quotient;
    return remquo(x, y, &quotient);
}
