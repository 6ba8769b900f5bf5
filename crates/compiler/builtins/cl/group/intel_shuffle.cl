// The shuffles of `cl_intel_subgroups`, and its names for operations on narrow types.
#include "group.h"

#define WIDTH __ferrocl_sub_group_width()
#define LANE __ferrocl_lane()

// Each work-item may have its own distance, so both values travel.
#define SHUFFLES_OF(N, T)                                                                         \
    BUILTIN T##N intel_sub_group_shuffle(T##N x, uint lane) { return from_lane(x, lane); }        \
    BUILTIN T##N intel_sub_group_shuffle_xor(T##N x, uint mask) { return from_lane(x, LANE ^ mask); } \
    BUILTIN T##N intel_sub_group_shuffle_down(T##N current, T##N next, uint delta) {              \
        T##N near = from_lane(current, LANE + delta), far = from_lane(next, LANE + delta);        \
        return LANE + delta < WIDTH ? near : far;                                                 \
    }                                                                                             \
    BUILTIN T##N intel_sub_group_shuffle_up(T##N previous, T##N current, uint delta) {            \
        T##N near = from_lane(current, LANE - delta), far = from_lane(previous, LANE - delta);    \
        return delta <= LANE ? near : far;                                                        \
    }
#define BROADCAST(N, T) BUILTIN T##N intel_sub_group_broadcast(T##N x, uint lane) { return sub_group_broadcast(x, lane); }
#define RENAMED(T, NAME) BUILTIN T intel_sub_group_##NAME(T x) { return sub_group_##NAME(x); }
#define ARITHMETIC(T, NAME) RENAMED(T, reduce_##NAME) RENAMED(T, scan_inclusive_##NAME) RENAMED(T, scan_exclusive_##NAME)
#define NARROW(T) \
    EACH_WIDTH(SHUFFLES_OF, T) EACH_WIDTH(BROADCAST, T) ARITHMETIC(T, add) ARITHMETIC(T, min) ARITHMETIC(T, max)

NARROW(char)
NARROW(uchar)
NARROW(short)
NARROW(ushort)
EACH_WIDTH(SHUFFLES_OF, int)
EACH_WIDTH(SHUFFLES_OF, uint)
EACH_WIDTH(SHUFFLES_OF, float)
SHUFFLES_OF(, long)
SHUFFLES_OF(, ulong)
EACH_WIDTH(SHUFFLES_OF, half)
EACH_WIDTH(SHUFFLES_OF, double)
