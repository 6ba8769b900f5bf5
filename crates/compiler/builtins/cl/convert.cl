// The explicit conversions, in every rounding mode.
#include "elementary.h"

typedef enum { TO_EVEN, TO_ZERO, UP, DOWN } Rounding;

#define EACH_MODE(M, DEFAULT, ...)                                                       \
    M(, DEFAULT, __VA_ARGS__) M(_rte, TO_EVEN, __VA_ARGS__) M(_rtz, TO_ZERO, __VA_ARGS__) \
    M(_rtp, UP, __VA_ARGS__) M(_rtn, DOWN, __VA_ARGS__)

// `redirect` turns the nearest value, which is above or below the exact one or neither, into that of the mode.
#define ROUNDINGS(T, I, U, ...)                                                                     \
    HELPER T whole(T x, Rounding mode) {                                                            \
        return mode == TO_EVEN ? RINT(x) : mode == UP ? CEIL(x) : mode == DOWN ? FLOOR(x) : x;      \
    }                                                                                               \
    HELPER T redirect(T nearest, bool above, bool below, Rounding mode) {                           \
        bool negative = AS(I, nearest) < 0;                                                         \
        bool down = mode == DOWN || (mode == TO_ZERO && !negative);                                 \
        bool wrong = mode != TO_EVEN && (down ? above : below);                                     \
        return AS(T, (U)(AS(U, nearest) + (wrong ? (down == negative ? 1 : -1) : 0)));              \
    }
EACH_FLOAT(ROUNDINGS)

HELPER double to_double(double x, Rounding mode) { return x; }
HELPER double to_double(float x, Rounding mode) { return x; }
HELPER double to_double(half x, Rounding mode) { return (float)x; }

// The nearest `float` may be flushed to zero, and then tells nothing. So a denormal is counted in its own units.
HELPER float to_float(double x, Rounding mode) {
    bool is_tiny = mode != TO_EVEN && ABS(x) < FLT_MIN;
    uint units = ABS(whole((is_tiny ? x : 0) * 0x1p149, mode));
    float denormal = as_float(units | (as_long(x) < 0 ? 0x80000000 : 0));
    return is_tiny ? denormal : redirect((float)x, (float)x > x, (float)x < x, mode);
}

HELPER float to_float(float x, Rounding mode) { return x; }
HELPER float to_float(half x, Rounding mode) { return x; }
HELPER half to_half(half x, Rounding mode) { return x; }
HELPER half to_half(float x, Rounding mode) { return redirect((half)x, (half)x > x, (half)x < x, mode); }

// Rounding to an odd `float` first does no harm to the second rounding. A denormal one may be flushed, and any tiny
// number serves in its place.
HELPER half to_half(double x, Rounding mode) {
    float cut = redirect((float)x, (float)x > x, (float)x < x, TO_ZERO);
    float tiny = x < 0 ? -FLT_MIN : FLT_MIN, odd = as_float(as_uint(cut) | (cut != x));
    return to_half(x != 0 && ABS(x) < FLT_MIN ? tiny : odd, mode);
}

// The power of two just above the integer type's range.
#define BEYOND(REAL, T) ((REAL)(GREATEST(T) / 2 + 1) * 2)

#define FROM_INTEGER(T, REAL, PRECISION)                                   \
    HELPER REAL to_##REAL(T x, Rounding mode) {                            \
        REAL nearest = x;                                                  \
        if (BITS(T) <= PRECISION)                                          \
            return nearest;                                                \
        bool beyond = nearest >= BEYOND(REAL, T);                          \
        T back = beyond ? GREATEST(T) : (T)nearest;                        \
        return redirect(nearest, beyond || back > x, back < x, mode);      \
    }
// What `float` does not hold exactly is far beyond the range of `half`.
#define INTEGER_TO_REALS(T, ...)                                           \
    FROM_INTEGER(T, float, FLT_MANT_DIG)                                   \
    FROM_INTEGER(T, double, DBL_MANT_DIG)                                  \
    HELPER half to_half(T x, Rounding mode) { return to_half((float)x, mode); }
EACH_INTEGER(INTEGER_TO_REALS)

#define TO_REAL(SUFFIX, MODE, TO, FROM) BUILTIN TO convert_##TO##SUFFIX(FROM x) { return to_##TO(x, MODE); }
#define TO_REALS(FROM, ...)                       \
    EACH_MODE(TO_REAL, TO_EVEN, half, FROM)       \
    EACH_MODE(TO_REAL, TO_EVEN, float, FROM)      \
    EACH_MODE(TO_REAL, TO_EVEN, double, FROM)
EACH_TYPE(TO_REALS)

// Out of range, a conversion saturates and NaN gives zero. Without `_sat`, a narrow type takes the low bits of the
// `int`. Casts do the same.
#define SATURATING(TO, SIGN, TO_NAME)                                                   \
    TO clamped_##TO##_float(float) __asm("llvm.fpto" SIGN "i.sat." TO_NAME ".f32");     \
    TO clamped_##TO##_double(double) __asm("llvm.fpto" SIGN "i.sat." TO_NAME ".f64");   \
    HELPER TO cast_##TO(float x) { return clamped_##TO##_float(x); }                    \
    HELPER TO cast_##TO(double x) { return clamped_##TO##_double(x); }                  \
    HELPER TO saturate_##TO(float x) { return cast_##TO(x); }                           \
    HELPER TO saturate_##TO(double x) { return cast_##TO(x); }
SATURATING(int, "s", "i32")
SATURATING(uint, "u", "i32")
SATURATING(long, "s", "i64")
SATURATING(ulong, "u", "i64")

#define NARROW(TO, REAL)                                                      \
    HELPER TO cast_##TO(REAL x) { return cast_int(x); }                       \
    HELPER TO saturate_##TO(REAL x) {                                         \
        REAL number = IS_SIGNED(TO) && x != x ? 0 : x, least = LEAST(TO);     \
        return (int)at_most(number > least ? number : least, (REAL)GREATEST(TO)); \
    }
NARROW(char, float) NARROW(uchar, float) NARROW(short, float) NARROW(ushort, float)
NARROW(char, double) NARROW(uchar, double) NARROW(short, double) NARROW(ushort, double)

#define REAL_TO_INTEGER(SUFFIX, MODE, TO, FROM, REAL)                                               \
    BUILTIN TO convert_##TO##SUFFIX(FROM x) { return cast_##TO(whole((REAL)x, MODE)); }             \
    BUILTIN TO convert_##TO##_sat##SUFFIX(FROM x) { return saturate_##TO(whole((REAL)x, MODE)); }
#define INTEGER_TO_INTEGER(SUFFIX, MODE, TO, FROM)                                                  \
    BUILTIN TO convert_##TO##SUFFIX(FROM x) { return x; }                                           \
    BUILTIN TO convert_##TO##_sat##SUFFIX(FROM x) {                                                 \
        FROM low = at_least((long)LEAST(FROM), (long)LEAST(TO));                                    \
        return between(x, low, (FROM)at_most((ulong)GREATEST(FROM), (ulong)GREATEST(TO)));          \
    }
#define FROM_EACH_INTEGER(FROM, I, U, TO) EACH_MODE(INTEGER_TO_INTEGER, TO_ZERO, TO, FROM)
#define TO_INTEGER(TO)                                          \
    EACH_MODE(REAL_TO_INTEGER, TO_ZERO, TO, half, float)        \
    EACH_MODE(REAL_TO_INTEGER, TO_ZERO, TO, float, float)       \
    EACH_MODE(REAL_TO_INTEGER, TO_ZERO, TO, double, double)     \
    EACH_INTEGER(FROM_EACH_INTEGER, TO)
TO_INTEGER(char)
TO_INTEGER(uchar)
TO_INTEGER(short)
TO_INTEGER(ushort)
TO_INTEGER(int)
TO_INTEGER(uint)
TO_INTEGER(long)
TO_INTEGER(ulong)
