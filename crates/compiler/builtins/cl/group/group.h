// What the sub-group and work-group functions share.
#pragma once
#include "builtin.h"

HELPER uint group_size(void) { return __ferrocl_local_size(0) * __ferrocl_local_size(1) * __ferrocl_local_size(2); }

HELPER uint index_in_group(void) { return __ferrocl_sub_group_id() * __ferrocl_sub_group_width() + __ferrocl_lane(); }

HELPER uint sub_groups_for(uint items) {
    return (items + __ferrocl_sub_group_width() - 1) / __ferrocl_sub_group_width();
}

// The primitives by type. Narrower types are widened, which for `half` rounds a result only once.
#define COLLECTIVES(T, SUFFIX)                                                                                      \
    HELPER T reduce(T x, T identity, int op, uint cluster) {                                                        \
        return __ferrocl_reduce_##SUFFIX(x, identity, op, cluster);                                                 \
    }                                                                                                               \
    HELPER T reduce(T x, T identity, int op) { return reduce(x, identity, op, __ferrocl_sub_group_width()); }       \
    HELPER T scan_inclusive(T x, T identity, int op) { return __ferrocl_scan_inclusive_##SUFFIX(x, identity, op); } \
    HELPER T scan_exclusive(T x, T identity, int op) { return __ferrocl_scan_exclusive_##SUFFIX(x, identity, op); }
COLLECTIVES(uint, i32)
COLLECTIVES(ulong, i64)
COLLECTIVES(float, f32)
COLLECTIVES(double, f64)

// `M(name, type, widened type, identity, operation)` for each operation on each type.
#define ORDERED(M, T, W, MIN, MAX, LOWEST, HIGHEST) \
    M(add, T, W, 0, OP_ADD) M(min, T, W, HIGHEST, MIN) M(max, T, W, LOWEST, MAX)
#define EACH_ORDERED(M)                                           \
    ORDERED(M, char, uint, OP_MIN, OP_MAX, CHAR_MIN, CHAR_MAX)    \
    ORDERED(M, uchar, uint, OP_UMIN, OP_UMAX, 0, UCHAR_MAX)       \
    ORDERED(M, short, uint, OP_MIN, OP_MAX, SHRT_MIN, SHRT_MAX)   \
    ORDERED(M, ushort, uint, OP_UMIN, OP_UMAX, 0, USHRT_MAX)      \
    ORDERED(M, int, uint, OP_MIN, OP_MAX, INT_MIN, INT_MAX)       \
    ORDERED(M, uint, uint, OP_UMIN, OP_UMAX, 0, UINT_MAX)         \
    ORDERED(M, long, ulong, OP_MIN, OP_MAX, LONG_MIN, LONG_MAX)   \
    ORDERED(M, ulong, ulong, OP_UMIN, OP_UMAX, 0, ULONG_MAX)      \
    ORDERED(M, half, float, OP_MIN, OP_MAX, -INFINITY, INFINITY)  \
    ORDERED(M, float, float, OP_MIN, OP_MAX, -INFINITY, INFINITY) \
    ORDERED(M, double, double, OP_MIN, OP_MAX, -INFINITY, INFINITY)

#define BITWISE(M, T, W) M(mul, T, W, 1, OP_MUL) M(and, T, W, -1, OP_AND) M(or, T, W, 0, OP_OR) M(xor, T, W, 0, OP_XOR)
#define EACH_UNORDERED(M)                                                                           \
    BITWISE(M, char, uint) BITWISE(M, uchar, uint) BITWISE(M, short, uint) BITWISE(M, ushort, uint) \
    BITWISE(M, int, uint) BITWISE(M, uint, uint) BITWISE(M, long, ulong) BITWISE(M, ulong, ulong)   \
    M(mul, half, float, 1, OP_MUL) M(mul, float, float, 1, OP_MUL) M(mul, double, double, 1, OP_MUL)

#define SHUFFLE(T, S, U, ...)                                                       \
    HELPER T from_lane(T x, uint lane) {                                            \
        return as_##T((U)(sizeof x == 8 ? __ferrocl_shuffle_i64(as_##U(x), lane)    \
                                        : __ferrocl_shuffle_i32(as_##U(x), lane))); \
    }
EACH_TYPE(SHUFFLE)

#define COMPONENT_FROM(I, X, FROM) from_lane(X.s##I, FROM)
#define VECTOR_FROM(N, T)                                       \
    HELPER T##N from_lane(T##N x, uint lane) {                  \
        return (T##N)(COMPONENTS_##N(COMPONENT_FROM, x, lane)); \
    }
#define VECTORS_FROM(T, ...) EACH_VECTOR_WIDTH(VECTOR_FROM, T)
EACH_TYPE(VECTORS_FROM)
