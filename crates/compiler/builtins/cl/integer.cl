// The integer functions, extended bit operations and integer dot products.
#include "elementary.h"

#define COMMON(T, I, U, ...)                                                                                  \
    BUILTIN U abs(T x) { return x < 0 ? -(U)x : x; }                                                          \
    BUILTIN U abs_diff(T x, T y) { return (U)at_least(x, y) - (U)at_most(x, y); }                             \
    BUILTIN T hadd(T x, T y) { return (x & y) + ((x ^ y) >> 1); }                                             \
    BUILTIN T rhadd(T x, T y) { return (x | y) - ((x ^ y) >> 1); }                                            \
    BUILTIN T max(T x, T y) { return at_least(x, y); }                                                        \
    BUILTIN T min(T x, T y) { return at_most(x, y); }                                                         \
    BUILTIN T clamp(T x, T low, T high) { return between(x, low, high); }                                     \
    BUILTIN T clz(T x) { return __builtin_clzg((U)x, BITS(T)); }                                              \
    BUILTIN T ctz(T x) { return __builtin_ctzg((U)x, BITS(T)); }                                              \
    BUILTIN T popcount(T x) { return __builtin_popcountg((U)x); }                                             \
    BUILTIN T add_sat(T x, T y) { return __builtin_elementwise_add_sat(x, y); }                               \
    BUILTIN T sub_sat(T x, T y) { return __builtin_elementwise_sub_sat(x, y); }                               \
    BUILTIN T rotate(T x, T count) { return __builtin_elementwise_fshl(x, x, count); }                        \
    BUILTIN T bit_reverse(T x) { return __builtin_elementwise_bitreverse(x); }                                \
    BUILTIN T bitfield_insert(T base, T insert, uint offset, uint count) {                                    \
        U mask = count ? (U)(GREATEST(U) >> (BITS(T) - count)) << offset : 0;                                 \
        return (base & ~mask) | ((U)insert << offset & mask);                                                 \
    }                                                                                                         \
    BUILTIN I bitfield_extract_signed(T base, uint offset, uint count) {                                      \
        return count ? (I)((U)base << (BITS(T) - offset - count)) >> (BITS(T) - count) : 0;                   \
    }                                                                                                         \
    BUILTIN U bitfield_extract_unsigned(T base, uint offset, uint count) {                                    \
        return count ? (U)((U)base << (BITS(T) - offset - count)) >> (BITS(T) - count) : 0;                   \
    }
EACH_INTEGER(COMMON)

#define WIDENING(T, U, WIDE)                                                                                  \
    BUILTIN T mul_hi(T x, T y) { return (WIDE)x * (WIDE)y >> BITS(T); }                                       \
    BUILTIN T mad_sat(T x, T y, T z) { return between((WIDE)((WIDE)x * y + z), (WIDE)LEAST(T), (WIDE)GREATEST(T)); } \
    BUILTIN WIDE upsample(T high, U low) { return (ulong)high << BITS(T) | low; }
WIDENING(char, uchar, short)
WIDENING(uchar, uchar, ushort)
WIDENING(short, ushort, int)
WIDENING(ushort, ushort, uint)
WIDENING(int, uint, long)
WIDENING(uint, uint, ulong)

// LLVM makes one 128-bit product of this, and the vectorizer takes that apart again.
BUILTIN ulong mul_hi(ulong x, ulong y) {
    ulong x0 = (uint)x, x1 = x >> 32, y0 = (uint)y, y1 = y >> 32;
    ulong middle = x1 * y0 + (x0 * y0 >> 32);
    return x1 * y1 + (middle >> 32) + ((x0 * y1 + (uint)middle) >> 32);
}

BUILTIN long mul_hi(long x, long y) { return mul_hi((ulong)x, (ulong)y) - (x >> 63 & y) - (y >> 63 & x); }

BUILTIN ulong mad_sat(ulong x, ulong y, ulong z) { return mul_hi(x, y) ? ULONG_MAX : add_sat(x * y, z); }

BUILTIN long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * y + z;
    long high = mul_hi(x, y) + (z >> 63) + (low < (ulong)z);
    return high == (long)low >> 63 ? low : high >> 63 ^ LONG_MAX;
}

#define MAD_HI(T, I, U, ...) BUILTIN T mad_hi(T x, T y, T z) { return (U)mul_hi(x, y) + (U)z; }
EACH_INTEGER(MAD_HI)

// Unsigned, since the product may wrap.
#define FAST(T)                                         \
    BUILTIN T mul24(T x, T y) { return (uint)x * y; } \
    BUILTIN T mad24(T x, T y, T z) { return (uint)x * y + z; }
FAST(int)
FAST(uint)

#define DOT(R, A, B, SIGNS)                                                                                   \
    BUILTIN R dot(A a, B b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }                         \
    BUILTIN R dot_acc_sat(A a, B b, R sum) { return add_sat(dot(a, b), sum); }                                \
    BUILTIN R dot_4x8packed_##SIGNS##_##R(uint a, uint b) { return dot(UNPACK(A, a), UNPACK(B, b)); }         \
    BUILTIN R dot_acc_sat_4x8packed_##SIGNS##_##R(uint a, uint b, R sum) {                                    \
        return dot_acc_sat(UNPACK(A, a), UNPACK(B, b), sum);                                                  \
    }
#define UNPACK(V, x) (V)(x, x >> 8, x >> 16, x >> 24)
DOT(uint, uchar4, uchar4, uu)
DOT(int, char4, char4, ss)
DOT(int, uchar4, char4, us)
DOT(int, char4, uchar4, su)
