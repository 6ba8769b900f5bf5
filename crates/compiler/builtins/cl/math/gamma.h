// The gamma function and its logarithm, for `double` in pairs and for `float` in `double`.

// Below this, gamma(x) is 1 / x. Above its inverse, only the first term of Stirling's series counts.
#define GAMMA_TINY 0x1p-70

HELPER Pair log_of_pair(Pair x) { return sum(log_as_pair(x.high), pair(x.low / x.high, 0)); }

// Stirling's series, after a recurrence that takes the argument to at least 8. Negative ones are reflected.
HELPER Pair log_of_gamma(double x) {
    double a = ABS(x);
    Pair y = pair(a, 0), skipped = pair(1, 0);
    while (y.high < 8) {
        skipped = product(skipped, y);
        y = sum(y, pair(1, 0));
    }
    double inverse = 1 / y.high;
    Pair result = sum(product(log_of_pair(y), sum(y, pair(-0.5, 0))), negated(y));
    result = sum(result, pair(LN_SQRT_TWO_PI[0], LN_SQRT_TWO_PI[1]));
    result = sum(result, pair(inverse * POLYNOMIAL(STIRLING, inverse * inverse), 0));
    if (x < 0)
        skipped = pair((skipped.high + skipped.low) / a * M_PI / ABS(sinpi(a)), 0);
    result = sum(result, negated(log_of_pair(skipped)));
    return x < 0 ? negated(result) : result;
}

HELPER bool is_pole(double x) { return x <= 0 && FLOOR(x) == x; }
HELPER bool has_negative_gamma(double x) { return x < 0 && FLOOR(x / 2) * 2 != FLOOR(x); }

BUILTIN double tgamma(double x) {
    double size = exp_of_pair(log_of_gamma(at_most(x, 200.0)));
    return ABS(x) < GAMMA_TINY ? 1 / x : is_pole(x) ? NOT_A_NUMBER : has_negative_gamma(x) ? -size : size;
}

SHARED double __math_lgamma(double x) {
    double a = ABS(x), result = log_of_gamma(x).high;
    // Around the zeros at 1 and 2, where the series cancels.
    if (ABS(x - 1.5) < 0.625)
        result = (x - 1) * (x - 2) * POLYNOMIAL(LGAMMA, x - 1.5) + 0;
    if (a < GAMMA_TINY || a > 1 / GAMMA_TINY)
        result = a < 1 ? -log(a) : a * (log(a) - 1);
    return is_pole(x) ? INF : result;
}

// The same steps for an argument that is a `float`. The recurrence takes eight at once, in pairs from both ends.
HELPER double rough_log_of_gamma(double x) {
    double a = ABS(x), y = a + 8, ends = a * (a + 7), inverse = 1 / y;
    double skipped = (x < 0 ? (a + 7) * M_PI / ABS(sinpi(a)) : ends) * (ends + 6) * (ends + 10) * (ends + 12);
    double result = MAD(log(y), y - 0.5, LN_SQRT_TWO_PI[0] - y) - log(skipped);
    result = MAD(inverse, POLYNOMIAL(STIRLING, inverse * inverse), result);
    return x < 0 ? -result : result;
}

BUILTIN float tgamma(float x) {
    float size = exp(rough_log_of_gamma(at_most(x, 200.0f)));
    return x == 0 ? 1 / x : is_pole(x) ? NAN : has_negative_gamma(x) ? -size : size;
}

SHARED float __math_lgamma(float x) {
    float result = rough_log_of_gamma(x);
    return is_pole(x) || x > 0x1p124f ? INFINITY : x == 1 || x == 2 ? 0 : result;
}

#define LOG_GAMMA(REAL)                                              \
    BUILTIN REAL lgamma(REAL x) { return __math_lgamma(x); }         \
    BUILTIN REAL lgamma_r(REAL x, private int *sign) {               \
        *sign = is_pole(x) ? 0 : has_negative_gamma(x) ? -1 : 1;     \
        return __math_lgamma(x);                                     \
    }
LOG_GAMMA(float)
LOG_GAMMA(double)
