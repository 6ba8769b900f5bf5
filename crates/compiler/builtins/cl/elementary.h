// Single instructions, for every type. A file that defines one overload of a built-in function no longer sees the
// others, so the definitions use these.
#pragma once

#include "builtin.h"

#define ABS __builtin_elementwise_abs
#define CEIL __builtin_elementwise_ceil
#define COPYSIGN __builtin_elementwise_copysign
#define FLOOR __builtin_elementwise_floor
#define FMA __builtin_elementwise_fma
#define FMAX __builtin_elementwise_maxnum
#define FMIN __builtin_elementwise_minnum
#define RINT __builtin_elementwise_roundeven
#define SQRT __builtin_elementwise_sqrt
#define TRUNC __builtin_elementwise_trunc
#define AS(TYPE, x) __builtin_astype(x, TYPE)

#define BITS(T) (8 * (int)sizeof(T))
#define IS_SIGNED(T) ((T)-1 < 0)
#define GREATEST(T) ((T)(~0ul >> (64 - BITS(T) + IS_SIGNED(T))))
#define LEAST(T) ((T)~GREATEST(T))

// `at_least` and `at_most` keep a NaN in `x`, and are one instruction on x86.
#define DEFINE_BOUNDS(T, ...)                                   \
    HELPER T at_least(T x, T low) { return x < low ? low : x; } \
    HELPER T at_most(T x, T high) { return x > high ? high : x; } \
    HELPER T between(T x, T low, T high) { return at_most(at_least(x, low), high); }
EACH_TYPE(DEFINE_BOUNDS)

// Fused where the target has the instruction.
#define DEFINE_MULTIPLY_ADD(T, ...) \
    HELPER T multiply_add(T a, T b, T c) { _Pragma("clang fp contract(on)") return a * b + c; }
EACH_FLOAT(DEFINE_MULTIPLY_ADD)
