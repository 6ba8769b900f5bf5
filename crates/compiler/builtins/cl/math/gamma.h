// The gamma function and its logarithm, for `double` in pairs and for `float` in `double`, where a device has that.
#include "gamma_in_pairs.h"

BUILTIN double tgamma(double x) { return gamma_in_pairs(x); }
SHARED double __math_lgamma(double x) { return lgamma_in_pairs(x); }

PURE float __math_single_tgamma(float x);
PURE float __math_single_lgamma(float x);
PURE int __math_single_gamma_sign(float x);

HELPER int gamma_sign(double x) { return sign_of_gamma(x); }
HELPER int gamma_sign(float x) { return __math_single_gamma_sign(x); }

// The same steps for an argument that is a `float`. The recurrence takes eight at once, in pairs from both ends.
HELPER double rough_log_of_gamma(double x) {
    double a = ABS(x), y = a + 8, ends = a * (a + 7), inverse = 1 / y;
    double skipped = (x < 0 ? (a + 7) * M_PI / ABS(sinpi(a)) : ends) * (ends + 6) * (ends + 10) * (ends + 12);
    double result = MAD(log(y), y - 0.5, LN_SQRT_TWO_PI[0] - y) - log(skipped);
    result = MAD(inverse, POLYNOMIAL(STIRLING, inverse * inverse), result);
    return x < 0 ? -result : result;
}

BUILTIN float tgamma(float x) {
    if (!__ferrocl_has_double())
        return __math_single_tgamma(x);
    float size = exp(rough_log_of_gamma(at_most(x, 200.0f)));
    return x == 0 ? 1 / x : is_pole(x) ? NAN : has_negative_gamma(x) ? -size : size;
}

SHARED float __math_lgamma(float x) {
    if (!__ferrocl_has_double())
        return __math_single_lgamma(x);
    float result = rough_log_of_gamma(x);
    return is_pole(x) || x > 0x1p124f ? INFINITY : x == 1 || x == 2 ? 0 : result;
}

#define LOG_GAMMA(REAL)                                              \
    BUILTIN REAL lgamma(REAL x) { return __math_lgamma(x); }         \
    BUILTIN REAL lgamma_r(REAL x, private int *sign) {               \
        *sign = gamma_sign(x);                                       \
        return __math_lgamma(x);                                     \
    }
LOG_GAMMA(float)
LOG_GAMMA(double)
