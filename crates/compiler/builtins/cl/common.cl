// The common functions, and the math functions that are a few exact operations on any floating-point type.
#include "elementary.h"

// `WIDE` is the type to compute in, where `half` would round too often.
#define COMMON(T, WIDE)                                                                        \
    BUILTIN T clamp(T x, T low, T high) { return FMIN(FMAX(x, low), high); }                   \
    BUILTIN T max(T x, T y) { return at_least(x, y); }                                         \
    BUILTIN T min(T x, T y) { return at_most(x, y); }                                          \
    BUILTIN T degrees(T x) { return x * (WIDE)(180 / M_PI); }                                  \
    BUILTIN T radians(T x) { return x * (WIDE)(M_PI / 180); }                                  \
    BUILTIN T mix(T x, T y, T a) { return multiply_add((WIDE)y - x, (WIDE)a, (WIDE)x); }       \
    BUILTIN T step(T edge, T x) { return x < edge ? (T)0 : (T)1; }                             \
    BUILTIN T sign(T x) { return x != x ? (T)0 : x == 0 ? x : COPYSIGN((T)1, x); }             \
    BUILTIN T smoothstep(T low, T high, T x) {                                                 \
        WIDE t = FMIN(FMAX(((WIDE)x - low) / ((WIDE)high - low), (WIDE)0), (WIDE)1);           \
        return t * t * multiply_add(t, (WIDE)-2, (WIDE)3);                                     \
    }
COMMON(half, float)
COMMON(float, float)
COMMON(double, double)

// Numbers the values of a type in their order, with zero for both zeros. A comparison of floats might flush denormals.
#define IN_ORDER(I, bits) ((bits) < 0 ? LEAST(I) - (bits) : (bits))

#define EXACT(T, I, U, ...)                                                                    \
    BUILTIN T fabs(T x) { return ABS(x); }                                                     \
    BUILTIN T copysign(T x, T y) { return COPYSIGN(x, y); }                                    \
    BUILTIN T ceil(T x) { return CEIL(x); }                                                    \
    BUILTIN T floor(T x) { return FLOOR(x); }                                                  \
    BUILTIN T rint(T x) { return RINT(x); }                                                    \
    BUILTIN T trunc(T x) { return TRUNC(x); }                                                  \
    BUILTIN T round(T x) { return TRUNC(x + COPYSIGN(AS(T, (U)(AS(U, (T)0.5) - 1)), x)); }     \
    BUILTIN T sqrt(T x) { return SQRT(x); }                                                    \
    BUILTIN T mad(T a, T b, T c) { return multiply_add(a, b, c); }                             \
    BUILTIN T fmax(T x, T y) { return FMAX(x, y); }                                            \
    BUILTIN T fmin(T x, T y) { return FMIN(x, y); }                                            \
    BUILTIN T fdim(T x, T y) { return x <= y ? (T)0 : x - y; }                                 \
    BUILTIN T maxmag(T x, T y) { return ABS(x) > ABS(y) ? x : ABS(y) > ABS(x) ? y : FMAX(x, y); } \
    BUILTIN T minmag(T x, T y) { return ABS(x) < ABS(y) ? x : ABS(y) < ABS(x) ? y : FMIN(x, y); } \
    BUILTIN T nan(U code) { return AS(T, (U)((code | AS(U, (T)INFINITY) | AS(U, (T)INFINITY) >> 1) & GREATEST(I))); } \
    BUILTIN T nextafter(T x, T y) {                                                            \
        I from = IN_ORDER(I, AS(I, x)), to = IN_ORDER(I, AS(I, y)), next = (U)from + (from < to ? 1 : -1); \
        T stepped = AS(T, (I)((from | next) < 0 ? (U)LEAST(I) - next : next));                 \
        return x != x || y != y ? x + y : from == to ? y : stepped;                            \
    }                                                                                          \
    BUILTIN T modf(T x, private T *whole) {                                                    \
        *whole = TRUNC(x);                                                                     \
        return COPYSIGN(ABS(x) == (T)INFINITY ? (T)0 : x - *whole, x);                         \
    }                                                                                          \
    BUILTIN T fract(T x, private T *whole) {                                                   \
        *whole = FLOOR(x);                                                                     \
        T part = at_most((T)(x - *whole), AS(T, (U)(AS(U, (T)1) - 1)));                        \
        return x == 0 || ABS(x) == (T)INFINITY ? COPYSIGN((T)0, x) : part;                     \
    }
EACH_FLOAT(EXACT)
