// Sub-groups as warps, or as equal parts of one. Each operation takes, as its last argument, the lanes of the warp that
// take part.
#include "group/combine.h"
#include "nvidia.h"

#define WIDTH __ferrocl_sub_group_width()
#define LAST 31
// The sub-group's first lane in its warp, and all of its lanes.
#define FIRST (WIDTH == 32 ? 0 : lane_id() & -WIDTH)
#define OWN (UINT_MAX >> (32 - WIDTH) << FIRST)

COLLECTIVE void sync_block(uint barrier) NVVM("barrier.cta.sync.aligned.all");
COLLECTIVE void sync_warp(uint lanes) NVVM("bar.warp.sync");
COLLECTIVE uint active_lanes(void) NVVM("activemask");
COLLECTIVE uint vote(uint lanes, bool value) NVVM("vote.ballot.sync");
COLLECTIVE uint shuffle_word(uint lanes, uint value, uint lane, uint limit) NVVM("shfl.sync.idx.i32");

void __nvidia_barrier(void) { sync_block(0); }

// Threads of a warp need not run together, so a function that all must reach waits for those that have not returned.
uint __nvidia_living_lanes(void) { return vote(OWN, true) & OWN; }
uint __nvidia_active_lanes(void) { return active_lanes() & OWN; }

void __nvidia_sub_group_barrier(uint lanes) { sync_warp(lanes); }
ulong __nvidia_ballot(int value, uint lanes) { return (vote(lanes, value != 0) & OWN) >> FIRST; }

// The instruction takes the lane modulo the width, given the bits that a part of a warp has in common.
uint __nvidia_shuffle_i32(uint value, uint lane, uint lanes) {
    return shuffle_word(lanes, value, lane, (32 - WIDTH) << 8 | LAST);
}

ulong __nvidia_shuffle_i64(ulong value, uint lane, uint lanes) {
    return as_ulong((uint2)(__nvidia_shuffle_i32(value, lane, lanes), __nvidia_shuffle_i32(value >> 32, lane, lanes)));
}

// Negative if there is none.
HELPER int highest(uint lanes) { return LAST - __builtin_clzg(lanes, 32); }
HELPER int highest_before(uint lanes) { return highest(lanes & ((1u << lane_id()) - 1)); }

// Where lanes are missing, each doubles its step along the chain of the `peers` before it.
#define COLLECTIVES(T, U, SUFFIX, BITS)                                                                        \
    HELPER T from(T x, uint lane, uint lanes) { return as_##T(__nvidia_shuffle_##BITS(as_##U(x), lane, lanes)); } \
    HELPER T scan(T x, int op, uint peers, uint lanes) {                                                       \
        int earlier = highest_before(peers);                                                                   \
        _Pragma("nounroll") for (uint step = 1; step <= LAST; step *= 2) {                                     \
            T other = from(x, earlier, lanes);                                                                 \
            int further = from((uint)earlier, earlier, lanes);                                                 \
            x = earlier < 0 ? x : combine(other, x, op);                                                       \
            earlier = earlier < 0 ? earlier : further;                                                         \
        }                                                                                                      \
        return x;                                                                                              \
    }                                                                                                          \
    T __nvidia_reduce_##SUFFIX(T x, T identity, int op, uint cluster, uint lanes) {                            \
        if (lanes != OWN) {                                                                                    \
            uint peers = lanes & UINT_MAX >> (32 - cluster) << (lane_id() & -cluster);                         \
            return from(scan(x, op, peers, lanes), highest(peers), lanes);                                     \
        }                                                                                                      \
        _Pragma("unroll") for (uint step = 1; step <= LAST; step *= 2) if (step < cluster)                     \
            x = combine(x, from(x, lane_id() ^ step, OWN), op);                                                \
        return x;                                                                                              \
    }                                                                                                          \
    T __nvidia_scan_inclusive_##SUFFIX(T x, T identity, int op, uint lanes) {                                  \
        if (lanes != OWN)                                                                                      \
            return scan(x, op, lanes, lanes);                                                                  \
        _Pragma("unroll") for (uint step = 1; step <= LAST; step *= 2) if (step < WIDTH) {                     \
            T other = from(x, lane_id() - step, OWN);                                                          \
            x = lane_id() - FIRST < step ? x : combine(other, x, op);                                          \
        }                                                                                                      \
        return x;                                                                                              \
    }                                                                                                          \
    T __nvidia_scan_exclusive_##SUFFIX(T x, T identity, int op, uint lanes) {                                  \
        int earlier = highest_before(lanes);                                                                   \
        T total = from(__nvidia_scan_inclusive_##SUFFIX(x, identity, op, lanes), earlier, lanes);              \
        return earlier < 0 ? identity : total;                                                                 \
    }
COLLECTIVES(uint, uint, i32, i32)
COLLECTIVES(ulong, ulong, i64, i64)
COLLECTIVES(float, uint, f32, i32)
COLLECTIVES(double, ulong, f64, i64)
