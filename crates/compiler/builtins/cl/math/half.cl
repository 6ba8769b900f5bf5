// The math and geometric functions for `half`, which round those for `float`.
#include "elementary.h"

#define UNARY(NAME)                  \
    BUILTIN PURE float NAME(float);  \
    BUILTIN half NAME(half x) { return NAME((float)x); }
#define BINARY(NAME, SECOND, WIDE)         \
    BUILTIN PURE float NAME(float, WIDE);  \
    BUILTIN half NAME(half x, SECOND y) { return NAME((float)x, (WIDE)y); }

UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi) UNARY(atan) UNARY(atanh) UNARY(atanpi)
UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(sin) UNARY(sinh) UNARY(sinpi) UNARY(tan) UNARY(tanh) UNARY(tanpi)
UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(logb)
UNARY(cbrt) UNARY(rsqrt) UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)
BINARY(atan2, half, float) BINARY(atan2pi, half, float) BINARY(fmod, half, float) BINARY(remainder, half, float)
BINARY(hypot, half, float) BINARY(pow, half, float) BINARY(powr, half, float)
BINARY(ldexp, int, int) BINARY(pown, int, int) BINARY(rootn, int, int)

BUILTIN PURE int ilogb(float);
BUILTIN int ilogb(half x) { return ilogb((float)x); }

// The product is exact in `float`. The sum is rounded to an odd one, which does no harm to the second rounding.
BUILTIN half fma(half a, half b, half c) {
    float product = (float)a * (float)b, sum = product + (float)c, from_c = sum - product;
    float lost = (product - (sum - from_c)) + ((float)c - from_c);
    uint odd = (as_uint(sum) - ((lost < 0) != (sum < 0))) | 1;
    return ABS(lost) > 0 ? as_float(odd) : sum;
}

BUILTIN float frexp(float, private int *), lgamma_r(float, private int *), remquo(float, float, private int *);
BUILTIN half frexp(half x, private int *exponent) { return frexp((float)x, exponent); }
BUILTIN half lgamma_r(half x, private int *sign) { return lgamma_r((float)x, sign); }
BUILTIN half remquo(half x, half y, private int *quotient) { return remquo((float)x, (float)y, quotient); }

BUILTIN half sincos(half x, private half *cosine) {
    *cosine = cos(x);
    return sin(x);
}

// No square of a `half` leaves the range of `float`.
#define GEOMETRIC(N)                                                                                              \
    BUILTIN PURE float dot(float##N, float##N);                                                                   \
    BUILTIN PURE float##N normalize(float##N);                                                                    \
    BUILTIN half dot(half##N a, half##N b) { return dot(convert_float##N(a), convert_float##N(b)); }              \
    BUILTIN half length(half##N v) { return fast_length(convert_float##N(v)); }                                   \
    BUILTIN half distance(half##N a, half##N b) { return fast_distance(convert_float##N(a), convert_float##N(b)); } \
    BUILTIN half##N normalize(half##N v) { return convert_half##N(normalize(convert_float##N(v))); }
GEOMETRIC()
GEOMETRIC(2)
GEOMETRIC(3)
GEOMETRIC(4)

#define CROSS(N)                                        \
    BUILTIN PURE float##N cross(float##N, float##N);    \
    BUILTIN half##N cross(half##N a, half##N b) { return convert_half##N(cross(convert_float##N(a), convert_float##N(b))); }
CROSS(3)
CROSS(4)
