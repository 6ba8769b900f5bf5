// Sub-groups as Vulkan's subgroups, or as equal parts of one. A sub-group of one work-item needs none of its
// operations.
#include "group/combine.h"
#include "vulkan.h"

#define WIDTH __ferrocl_sub_group_width()
#define IS_WHOLE (WIDTH == __profile_sub_group_size())
// The invocation that is the sub-group's first lane.
#define FIRST (IS_WHOLE ? 0 : __spirv_subgroup_invocation() & -WIDTH)

// As SPIR-V numbers them.
enum { REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN };

PURE uint __spirv_subgroup_invocation(void);
COLLECTIVE void __spirv_barrier_of_subgroup(void);
COLLECTIVE uint4 __spirv_subgroup_ballot(uint vote);
COLLECTIVE uint __spirv_subgroup_shuffle(uint value, uint invocation);
COLLECTIVE uint __spirv_subgroup_combine_i32(uint value, int op, int kind);
COLLECTIVE float __spirv_subgroup_combine_f32(float value, int op, int kind);

uint __vulkan_lane(void) { return WIDTH == 1 ? 0 : __spirv_subgroup_invocation() & (WIDTH - 1); }

void __vulkan_sub_group_barrier(void) {
    if (WIDTH > 1)
        __spirv_barrier_of_subgroup();
}

ulong __vulkan_ballot(int vote) {
    if (WIDTH == 1)
        return vote != 0;
    uint4 all = __spirv_subgroup_ballot(vote);
    uint2 pair = FIRST < 64 ? all.lo : all.hi;
    if (WIDTH == 64)
        return as_ulong(pair);
    return (FIRST & 32 ? pair.y : pair.x) >> FIRST & UINT_MAX >> (32 - WIDTH);
}

uint __vulkan_shuffle_i32(uint value, uint lane) {
    return WIDTH == 1 ? value : __spirv_subgroup_shuffle(value, FIRST | (lane & (WIDTH - 1)));
}

// Wider types would need `shaderSubgroupExtendedTypes`.
ulong __vulkan_shuffle_i64(ulong value, uint lane) {
    return as_ulong((uint2)(__vulkan_shuffle_i32(value, lane), __vulkan_shuffle_i32(value >> 32, lane)));
}

// Negative if there is none.
HELPER int highest(ulong lanes) {
    return WIDTH <= 32 ? 31 - __builtin_clzg((uint)lanes, 32) : 63 - __builtin_clzg(lanes, 64);
}

HELPER int highest_before(ulong lanes) {
    return highest(lanes & (WIDTH <= 32 ? (1u << __vulkan_lane()) - 1 : (1ul << __vulkan_lane()) - 1));
}

HELPER uint in_hardware(uint x, int op, int kind) { return __spirv_subgroup_combine_i32(x, op, kind); }
HELPER float in_hardware(float x, int op, int kind) { return __spirv_subgroup_combine_f32(x, op, kind); }
HELPER ulong in_hardware(ulong x, int op, int kind) { __builtin_unreachable(); }
HELPER double in_hardware(double x, int op, int kind) { __builtin_unreachable(); }
#define HAS_HARDWARE(T) (sizeof(T) == 4 && WIDTH > 1 && IS_WHOLE && __profile_has_sub_group_arithmetic())

// Lanes may be missing, so each doubles its step along the chain of the `peers` before it.
#define COLLECTIVES(T, U, SUFFIX, BITS)                                                               \
    HELPER T from(T x, uint lane) { return as_##T(__vulkan_shuffle_##BITS(as_##U(x), lane)); }        \
    HELPER T scan(T x, int op, ulong peers, uint cluster) {                                           \
        int earlier = highest_before(peers);                                                          \
        _Pragma("unroll") for (uint step = 1; step < 64; step *= 2) if (step < cluster) {             \
            T other = from(x, earlier);                                                               \
            int further = __vulkan_shuffle_i32(earlier, earlier);                                     \
            x = earlier < 0 ? x : combine(other, x, op);                                              \
            earlier = earlier < 0 ? earlier : further;                                                \
        }                                                                                             \
        return x;                                                                                     \
    }                                                                                                 \
    T __vulkan_reduce_##SUFFIX(T x, T identity, int op, uint cluster) {                               \
        if (HAS_HARDWARE(T) && cluster == WIDTH)                                                      \
            return in_hardware(x, op, REDUCE);                                                        \
        ulong peers = __vulkan_ballot(1) & ULONG_MAX >> (64 - cluster) << (__vulkan_lane() & -cluster); \
        return from(scan(x, op, peers, cluster), highest(peers));                                     \
    }                                                                                                 \
    T __vulkan_scan_inclusive_##SUFFIX(T x, T identity, int op) {                                     \
        return HAS_HARDWARE(T) ? in_hardware(x, op, INCLUSIVE_SCAN) : scan(x, op, __vulkan_ballot(1), WIDTH); \
    }                                                                                                 \
    T __vulkan_scan_exclusive_##SUFFIX(T x, T identity, int op) {                                     \
        if (HAS_HARDWARE(T))                                                                          \
            return combine(identity, in_hardware(x, op, EXCLUSIVE_SCAN), op);                         \
        ulong peers = __vulkan_ballot(1);                                                             \
        int earlier = highest_before(peers);                                                          \
        T total = from(scan(x, op, peers, WIDTH), earlier);                                           \
        return earlier < 0 ? identity : total;                                                        \
    }
COLLECTIVES(uint, uint, i32, i32)
COLLECTIVES(ulong, ulong, i64, i64)
COLLECTIVES(float, uint, f32, i32)
COLLECTIVES(double, ulong, f64, i64)
