// Reductions and scans over a sub-group or its clusters.
#include "group.h"

#define THREE_KINDS(PREFIX, NAME, T, VALUE, IDENTITY, OP)                                         \
    BUILTIN T PREFIX##_reduce_##NAME(T x) { return reduce(VALUE, IDENTITY, OP); }                 \
    BUILTIN T PREFIX##_scan_inclusive_##NAME(T x) { return scan_inclusive(VALUE, IDENTITY, OP); } \
    BUILTIN T PREFIX##_scan_exclusive_##NAME(T x) { return scan_exclusive(VALUE, IDENTITY, OP); }

#define ANY_LANES(NAME, T, VALUE, IDENTITY, OP)                      \
    THREE_KINDS(sub_group_non_uniform, NAME, T, VALUE, IDENTITY, OP) \
    BUILTIN T sub_group_clustered_reduce_##NAME(T x, uint cluster) { return reduce(VALUE, IDENTITY, OP, cluster); }

#define UNIFORM(NAME, T, W, IDENTITY, OP) THREE_KINDS(sub_group, NAME, T, (W)x, (W)(IDENTITY), OP)
#define NON_UNIFORM(NAME, T, W, IDENTITY, OP) ANY_LANES(NAME, T, (W)x, (W)(IDENTITY), OP)
EACH_ORDERED(UNIFORM)
EACH_UNORDERED(UNIFORM)
EACH_ORDERED(NON_UNIFORM)
EACH_UNORDERED(NON_UNIFORM)

#define LOGICAL(NAME, IDENTITY, OP) \
    THREE_KINDS(sub_group, NAME, int, (uint)(x != 0), IDENTITY, OP) ANY_LANES(NAME, int, (uint)(x != 0), IDENTITY, OP)
LOGICAL(logical_and, 1u, OP_AND)
LOGICAL(logical_or, 0u, OP_OR)
LOGICAL(logical_xor, 0u, OP_XOR)
