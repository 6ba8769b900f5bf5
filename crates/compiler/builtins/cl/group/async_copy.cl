// Asynchronous copies. The work-items share a copy out and make it at once, so waiting is a barrier.
#include "builtin.h"
#include "opaque.h"

#define SHARE_OUT(COUNT)                                                                        \
    size_t items = __ferrocl_local_size(0) * __ferrocl_local_size(1) * __ferrocl_local_size(2); \
    size_t own = get_local_linear_id();                                                         \
    _Pragma("nounroll") for (size_t first = 0, i = own; first < (COUNT); first += items, i += items) if (i < (COUNT))

// `U` is the unsigned integer with the size of a component. Vectors of three are copied with their padding.
#define COPY(T, U, WHOLE, TO, FROM, TO_INDEX, FROM_INDEX)                                                         \
    BUILTIN global void *async_work_group_copy(TO T *to, const FROM T *from, size_t count, ocl_event event) {     \
        SHARE_OUT(count * vec_step(T)) ((TO U *)to)[i] = ((const FROM U *)from)[i];                               \
        return event.pointer;                                                                                     \
    }                                                                                                             \
    BUILTIN global void *async_work_group_strided_copy(TO T *to, const FROM T *from, size_t count, size_t stride, \
                                                       ocl_event event) {                                         \
        SHARE_OUT(count) ((TO WHOLE *)to)[TO_INDEX] = ((const FROM WHOLE *)from)[FROM_INDEX];                     \
        return event.pointer;                                                                                     \
    }

#define WHOLE_(U) U
#define WHOLE_2(U) U##2
#define WHOLE_3(U) U##4
#define WHOLE_4(U) U##4
#define WHOLE_8(U) U##8
#define WHOLE_16(U) U##16

// A prefetch asks for the first line, and the processor foresees those that follow.
#define COPIES(N, T, U)                                       \
    COPY(T##N, U, WHOLE_##N(U), local, global, i, i * stride) \
    COPY(T##N, U, WHOLE_##N(U), global, local, i * stride, i) \
    BUILTIN void prefetch(const global T##N *from, size_t count) { __builtin_prefetch(from); }
#define IN_ALL_WIDTHS(T, S, U, ...) EACH_WIDTH(COPIES, T, U)
EACH_TYPE(IN_ALL_WIDTHS)

BUILTIN void wait_group_events(int count, generic ocl_event *events) { __ferrocl_barrier(); }
BUILTIN void wait_group_events(int count, private ocl_event *events) { __ferrocl_barrier(); }
