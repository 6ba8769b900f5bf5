// The gamma function and its logarithm, with no type wider than `T`.

// Below this, gamma(x) is 1 / x. Above its inverse, only the first term of Stirling's series counts.
#define GAMMA_TINY BY_TYPE(0x1p-40f, 0x1p-70)

HELPER Pair log_of_pair(Pair x) { return sum(log_as_pair(x.high), pair(x.low / x.high, 0)); }

// Stirling's series, after a recurrence that takes the argument to at least 8. Negative ones are reflected.
HELPER Pair log_of_gamma(T x) {
    T a = ABS(x);
    Pair y = pair(a, 0), skipped = pair(1, 0);
    while (y.high < 8) {
        skipped = product(skipped, y);
        y = sum(y, pair(1, 0));
    }
    T inverse = 1 / y.high;
    Pair result = sum(product(log_of_pair(y), sum(y, pair(-0.5, 0))), negated(y));
    result = sum(result, pair(LN_SQRT_TWO_PI[0], LN_SQRT_TWO_PI[1]));
    result = sum(result, pair(inverse * POLYNOMIAL(STIRLING, inverse * inverse), 0));
    if (x < 0)
        skipped = pair((skipped.high + skipped.low) / a * (T)M_PI / ABS(sinpi(a)), 0);
    result = sum(result, negated(log_of_pair(skipped)));
    return x < 0 ? negated(result) : result;
}

HELPER bool is_pole(T x) { return x <= 0 && FLOOR(x) == x; }
HELPER bool has_negative_gamma(T x) { return x < 0 && FLOOR(FLOOR(x) / 2) * 2 != FLOOR(x); }
HELPER int sign_of_gamma(T x) { return is_pole(x) ? 0 : has_negative_gamma(x) ? -1 : 1; }

HELPER T gamma_in_pairs(T x) {
    T size = exp_of_pair(log_of_gamma(at_most(x, (T)200)));
    return ABS(x) < GAMMA_TINY ? 1 / x : is_pole(x) ? NOT_A_NUMBER : has_negative_gamma(x) ? -size : size;
}

HELPER T lgamma_in_pairs(T x) {
    T a = ABS(x), result = log_of_gamma(x).high;
    // Around the zeros at 1 and 2, where the series cancels.
    if (ABS(x - (T)1.5) < (T)0.625)
        result = (x - 1) * (x - 2) * POLYNOMIAL(LGAMMA, x - (T)1.5) + 0;
    if (a < GAMMA_TINY || a > 1 / GAMMA_TINY)
        result = a < 1 ? -log(a) : a * (log(a) - 1);
    return is_pole(x) ? INF : result;
}
