// Work-group functions. Each sub-group posts its total in its slot of the scratch memory; the first sub-group, which
// is full if there is another, replaces the totals with the answers; then each reads its own slot. No sub-group
// touches another's slot outside the two barriers, so one function can follow another at once.
#include "combine.h"
#include "group.h"

#define SLOT(W, INDEX) (*(local W *)((local ulong *)__ferrocl_group_scratch() + (INDEX)))

// `across_sub_groups` gives the total of the earlier sub-groups if `is_scan`, and otherwise that of all.
#define ACROSS_SUB_GROUPS(W)                                                                           \
    HELPER void answer_all(W identity, int op, bool is_scan) {                                         \
        uint count = sub_groups_for(group_size()), width = __ferrocl_sub_group_width();                \
        W total = identity;                                                                            \
        _Pragma("nounroll") for (uint first = 0; first < count; first += width) {                      \
            uint slot = first + __ferrocl_lane();                                                      \
            W posted = SLOT(W, slot < count ? slot : 0);                                               \
            posted = slot < count ? posted : identity;                                                 \
            W earlier = is_scan ? combine(total, scan_exclusive(posted, identity, op), op) : identity; \
            total = combine(total, reduce(posted, identity, op), op);                                  \
            if (is_scan && slot < count)                                                               \
                SLOT(W, slot) = earlier;                                                               \
        }                                                                                              \
        _Pragma("nounroll") for (uint first = 0; !is_scan && first < count; first += width)            \
            if (first + __ferrocl_lane() < count)                                                      \
                SLOT(W, first + __ferrocl_lane()) = total;                                             \
    }                                                                                                  \
    HELPER W across_sub_groups(W x, W identity, int op, bool is_scan) {                                \
        W total = reduce(x, identity, op);                                                             \
        if (__ferrocl_lane() == 0)                                                                     \
            SLOT(W, __ferrocl_sub_group_id()) = total;                                                 \
        __ferrocl_barrier();                                                                           \
        if (__ferrocl_sub_group_id() == 0)                                                             \
            answer_all(identity, op, is_scan);                                                         \
        __ferrocl_barrier();                                                                           \
        W answer = SLOT(W, __ferrocl_sub_group_id());                                                  \
        __ferrocl_sub_group_barrier();                                                                 \
        return answer;                                                                                 \
    }
ACROSS_SUB_GROUPS(uint)
ACROSS_SUB_GROUPS(ulong)
ACROSS_SUB_GROUPS(float)
ACROSS_SUB_GROUPS(double)

#define SCAN(KIND, NAME, T, W, IDENTITY, OP)                          \
    BUILTIN T work_group_##KIND##_##NAME(T x) {                       \
        W earlier = across_sub_groups((W)x, (W)(IDENTITY), OP, true); \
        return combine(earlier, KIND((W)x, (W)(IDENTITY), OP), OP);   \
    }
#define ARITHMETIC(NAME, T, W, IDENTITY, OP)                                                              \
    BUILTIN T work_group_reduce_##NAME(T x) { return across_sub_groups((W)x, (W)(IDENTITY), OP, false); } \
    SCAN(scan_inclusive, NAME, T, W, IDENTITY, OP)                                                        \
    SCAN(scan_exclusive, NAME, T, W, IDENTITY, OP)
EACH_ORDERED(ARITHMETIC)
EACH_UNORDERED(ARITHMETIC)

#define OF_VOTES(KIND, NAME) \
    BUILTIN int work_group_##KIND##_logical_##NAME(int x) { return work_group_##KIND##_##NAME((int)(x != 0)) & 1; }
#define LOGICAL(NAME) OF_VOTES(reduce, NAME) OF_VOTES(scan_inclusive, NAME) OF_VOTES(scan_exclusive, NAME)
LOGICAL(and)
LOGICAL(or)
LOGICAL(xor)

BUILTIN int work_group_any(int vote) { return work_group_reduce_max((uint)(vote != 0)); }
BUILTIN int work_group_all(int vote) { return work_group_reduce_min((uint)(vote != 0)); }

#define BROADCAST(T, S, U, ...)                                                                                  \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y, size_t z) {                                      \
        uint source = (z * __ferrocl_local_size(1) + y) * __ferrocl_local_size(0) + x;                           \
        return as_##T(work_group_reduce_add((U)(index_in_group() == source ? as_##U(value) : 0)));               \
    }                                                                                                            \
    BUILTIN T work_group_broadcast(T value, size_t x, size_t y) { return work_group_broadcast(value, x, y, 0); } \
    BUILTIN T work_group_broadcast(T value, size_t x) { return work_group_broadcast(value, x, 0, 0); }
EACH_TYPE(BROADCAST)
