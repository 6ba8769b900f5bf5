// Sub-group queries, votes, ballots and shuffles.
#include "group.h"

#define WIDTH __ferrocl_sub_group_width()
#define LANE __ferrocl_lane()

BUILTIN uint get_max_sub_group_size(void) { return WIDTH; }
BUILTIN uint get_sub_group_id(void) { return __ferrocl_sub_group_id(); }
BUILTIN uint get_sub_group_local_id(void) { return LANE; }
BUILTIN uint get_num_sub_groups(void) { return sub_groups_for(group_size()); }

BUILTIN uint get_sub_group_size(void) {
    return __builtin_elementwise_min(WIDTH, group_size() - __ferrocl_sub_group_id() * WIDTH);
}

BUILTIN uint get_enqueued_num_sub_groups(void) {
    size_t rows = __ferrocl_enqueued_local_size(1) * __ferrocl_enqueued_local_size(2);
    return sub_groups_for(__ferrocl_enqueued_local_size(0) * rows);
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) { __ferrocl_sub_group_barrier(); }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (scope != memory_scope_sub_group)
        __atomic_thread_fence(__ATOMIC_RELEASE);
    __ferrocl_sub_group_barrier();
    if (scope != memory_scope_sub_group)
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

HELPER uint first_active_lane(void) { return __builtin_ctzl(__ferrocl_ballot(1)); }

BUILTIN int sub_group_any(int vote) { return __ferrocl_ballot(vote != 0) != 0; }
BUILTIN int sub_group_all(int vote) { return __ferrocl_ballot(vote == 0) == 0; }
BUILTIN int sub_group_non_uniform_any(int vote) { return sub_group_any(vote); }
BUILTIN int sub_group_non_uniform_all(int vote) { return sub_group_all(vote); }
BUILTIN int sub_group_elect(void) { return LANE == first_active_lane(); }

HELPER uint4 as_ballot(ulong lanes) { return (uint4)((uint)lanes, (uint)(lanes >> 32), 0, 0); }

// A set of lanes has 32 bits where that is enough, since twice as many of those fit in a vector.
#define IN_WORDS(F) (WIDTH <= 32 ? F(uint) : F(ulong))
#define EQUAL(T) ((T)1 << LANE)
#define BELOW(T) (EQUAL(T) - 1)
#define UP_TO(T) (EQUAL(T) | BELOW(T))
#define PRESENT(T) ((T)-1 >> ((8 * sizeof(T) - WIDTH) & 63))
#define BALLOT(T) ((T)((ulong)ballot.y << 32 | ballot.x) & PRESENT(T))

BUILTIN uint4 get_sub_group_eq_mask(void) { return as_ballot(IN_WORDS(EQUAL)); }
BUILTIN uint4 get_sub_group_lt_mask(void) { return as_ballot(IN_WORDS(BELOW)); }
BUILTIN uint4 get_sub_group_le_mask(void) { return as_ballot(IN_WORDS(UP_TO)); }
BUILTIN uint4 get_sub_group_gt_mask(void) { return as_ballot(IN_WORDS(PRESENT) & ~IN_WORDS(UP_TO)); }
BUILTIN uint4 get_sub_group_ge_mask(void) { return as_ballot(IN_WORDS(PRESENT) & ~IN_WORDS(BELOW)); }

#define COUNT(T) __builtin_popcountg(BALLOT(T))
#define COUNT_UP_TO(T) __builtin_popcountg(BALLOT(T) & UP_TO(T))
#define COUNT_BELOW(T) __builtin_popcountg(BALLOT(T) & BELOW(T))
#define LOWEST(T) __builtin_ctzg(BALLOT(T), (int)(8 * sizeof(T)))
#define HIGHEST(T) ((int)(8 * sizeof(T)) - 1 - __builtin_clzg(BALLOT(T), (int)(8 * sizeof(T))))

BUILTIN uint4 sub_group_ballot(int vote) { return as_ballot(__ferrocl_ballot(vote != 0)); }
BUILTIN int sub_group_ballot_bit_extract(uint4 ballot, uint index) {
    return (WIDTH > 32 && index >= 32 ? ballot.y : ballot.x) >> index & 1;
}
BUILTIN int sub_group_inverse_ballot(uint4 ballot) { return sub_group_ballot_bit_extract(ballot, LANE); }
BUILTIN uint sub_group_ballot_bit_count(uint4 ballot) { return IN_WORDS(COUNT); }
BUILTIN uint sub_group_ballot_inclusive_scan(uint4 ballot) { return IN_WORDS(COUNT_UP_TO); }
BUILTIN uint sub_group_ballot_exclusive_scan(uint4 ballot) { return IN_WORDS(COUNT_BELOW); }
BUILTIN uint sub_group_ballot_find_lsb(uint4 ballot) { return IN_WORDS(LOWEST); }
BUILTIN uint sub_group_ballot_find_msb(uint4 ballot) { return IN_WORDS(HIGHEST); }

#define SHUFFLES(T, ...)                                                                     \
    BUILTIN T sub_group_shuffle(T x, uint lane) { return from_lane(x, lane); }               \
    BUILTIN T sub_group_shuffle_xor(T x, uint mask) { return from_lane(x, LANE ^ mask); }    \
    BUILTIN T sub_group_shuffle_up(T x, uint delta) { return from_lane(x, LANE - delta); }   \
    BUILTIN T sub_group_shuffle_down(T x, uint delta) { return from_lane(x, LANE + delta); } \
    BUILTIN T sub_group_rotate(T x, int delta) { return from_lane(x, LANE + delta); }        \
    BUILTIN T sub_group_clustered_rotate(T x, int delta, uint cluster) {                     \
        return from_lane(x, (LANE & -cluster) | ((LANE + delta) & (cluster - 1)));           \
    }                                                                                        \
    BUILTIN T sub_group_broadcast_first(T x) { return from_lane(x, first_active_lane()); }   \
    BUILTIN int sub_group_non_uniform_all_equal(T x) { return sub_group_all(x == sub_group_broadcast_first(x)); }
EACH_TYPE(SHUFFLES)

#define BROADCAST(N, T)                                                                \
    BUILTIN T##N sub_group_broadcast(T##N x, uint lane) { return from_lane(x, lane); } \
    BUILTIN T##N sub_group_non_uniform_broadcast(T##N x, uint lane) { return from_lane(x, lane); }
#define BROADCASTS(T, ...) EACH_WIDTH(BROADCAST, T)
EACH_TYPE(BROADCASTS)
