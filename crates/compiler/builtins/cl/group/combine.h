// One step of a reduction or scan.
#pragma once
#include "builtin.h"

#define COMBINE_INTEGERS(T, S)                                     \
    HELPER T combine(T a, T b, int op) {                           \
        switch (op) {                                              \
        case OP_MUL: return a * b;                                 \
        case OP_MIN: return __builtin_elementwise_min((S)a, (S)b); \
        case OP_MAX: return __builtin_elementwise_max((S)a, (S)b); \
        case OP_UMIN: return __builtin_elementwise_min(a, b);      \
        case OP_UMAX: return __builtin_elementwise_max(a, b);      \
        case OP_AND: return a & b;                                 \
        case OP_OR: return a | b;                                  \
        case OP_XOR: return a ^ b;                                 \
        default: return a + b;                                     \
        }                                                          \
    }
COMBINE_INTEGERS(uint, int)
COMBINE_INTEGERS(ulong, long)

#define COMBINE_FLOATS(T)                                       \
    HELPER T combine(T a, T b, int op) {                        \
        switch (op) {                                           \
        case OP_MUL: return a * b;                              \
        case OP_MIN: return __builtin_elementwise_minnum(a, b); \
        case OP_MAX: return __builtin_elementwise_maxnum(a, b); \
        default: return a + b;                                  \
        }                                                       \
    }
COMBINE_FLOATS(float)
COMBINE_FLOATS(double)
