// Device-side enqueue. The driver does the work; the names that begin with `__` are those that Clang calls.
#include "builtin.h"
#include "opaque.h"

// `launch::Service`.
enum Service { PRINTF, ENQUEUE, DEFAULT_QUEUE, BLOCK_LIMITS, NEW_EVENT, COUNT_EVENT, IS_EVENT, SET_STATUS, CAPTURE_TIMES };

typedef global void *Handle;
// The compiler has replaced the address of a block's kernel with a number.
typedef generic void *BlockKernel;

#define ASK(SERVICE, ...)                    \
    ({                                       \
        ulong request[] = {__VA_ARGS__};     \
        __ferrocl_service(SERVICE, request); \
    })

// Clang declares these two with results that OpenCL C cannot make from a number.
Handle default_queue(void) __asm__("_Z17get_default_queuev");
Handle user_event(void) __asm__("_Z17create_user_eventv");

Handle default_queue(void) { return (Handle)ASK(DEFAULT_QUEUE, 0); }
Handle user_event(void) { return (Handle)ASK(NEW_EVENT, 0); }
BUILTIN void retain_event(ocl_clkevent event) { ASK(COUNT_EVENT, (ulong)event.pointer, 1); }
BUILTIN void release_event(ocl_clkevent event) { ASK(COUNT_EVENT, (ulong)event.pointer, -1); }
BUILTIN bool is_valid_event(ocl_clkevent event) { return ASK(IS_EVENT, (ulong)event.pointer); }
BUILTIN void set_user_event_status(ocl_clkevent event, int status) { ASK(SET_STATUS, (ulong)event.pointer, status); }
BUILTIN void capture_event_profiling_info(ocl_clkevent event, int name, global void *times) {
    ASK(CAPTURE_TIMES, (ulong)event.pointer, (ulong)times);
}

BUILTIN int enqueue_marker(ocl_queue queue, uint count, const generic ocl_clkevent *awaited, generic ocl_clkevent *event) {
    return ASK(ENQUEUE, (ulong)queue.pointer, count, (ulong)awaited, (ulong)event, 0, 0, 0, 0, 0);
}

// A block starts once its parent has ended, which satisfies all flags.
#define ENQUEUE_KERNEL(COUNT, AWAITED, EVENT, LOCAL_COUNT, LOCAL_SIZES)                                    \
    ASK(ENQUEUE, (ulong)queue, COUNT, (ulong)AWAITED, (ulong)EVENT, (ulong)code, (ulong)block, (ulong)range, \
        LOCAL_COUNT, (ulong)LOCAL_SIZES)
#define WHERE Handle queue, int flags, private ndrange_t *range
#define EVENTS uint count, generic void *awaited, generic void *event
#define BLOCK BlockKernel code, generic void *block
#define LOCALS uint local_count, private size_t *sizes

int __enqueue_kernel_basic(WHERE, BLOCK) { return ENQUEUE_KERNEL(0, 0, 0, 0, 0); }
int __enqueue_kernel_basic_events(WHERE, EVENTS, BLOCK) { return ENQUEUE_KERNEL(count, awaited, event, 0, 0); }
int __enqueue_kernel_varargs(WHERE, BLOCK, LOCALS) { return ENQUEUE_KERNEL(0, 0, 0, local_count, sizes); }
int __enqueue_kernel_events_varargs(WHERE, EVENTS, BLOCK, LOCALS) {
    return ENQUEUE_KERNEL(count, awaited, event, local_count, sizes);
}

// The largest work-group, and the size of a sub-group.
HELPER uint2 limits_of(BlockKernel code) { return as_uint2(ASK(BLOCK_LIMITS, (ulong)code)); }

uint __get_kernel_work_group_size_impl(BLOCK) { return limits_of(code).x; }
uint __get_kernel_preferred_work_group_size_multiple_impl(BLOCK) { return limits_of(code).y; }
uint __get_kernel_max_sub_group_size_for_ndrange_impl(private ndrange_t *range, BLOCK) { return limits_of(code).y; }
uint __get_kernel_sub_group_count_for_ndrange_impl(private ndrange_t *range, BLOCK) {
    size_t items = 1, width = limits_of(code).y;
    for (uint axis = 0; axis < range->workDimension; axis++)
        items *= range->localWorkSize[axis] ? range->localWorkSize[axis] : 1;
    return (items + width - 1) / width;
}

BUILTIN ndrange_t ndrange_1D(size_t offset, size_t size, size_t group) {
    return (ndrange_t){1, {offset}, {size}, {group}};
}
BUILTIN ndrange_t ndrange_1D(size_t size, size_t group) { return ndrange_1D((size_t)0, size, group); }
BUILTIN ndrange_t ndrange_1D(size_t size) { return ndrange_1D((size_t)0, size, (size_t)0); }

#define SIDES_2(SIZES) {SIZES[0], SIZES[1]}
#define SIDES_3(SIZES) {SIZES[0], SIZES[1], SIZES[2]}
#define RANGES(N, SIZES)                                                            \
    BUILTIN ndrange_t ndrange_##N##D(SIZES offset, SIZES size, SIZES group) {       \
        return (ndrange_t){N, SIDES_##N(offset), SIDES_##N(size), SIDES_##N(group)}; \
    }                                                                               \
    BUILTIN ndrange_t ndrange_##N##D(SIZES size, SIZES group) {                     \
        return (ndrange_t){N, {0}, SIDES_##N(size), SIDES_##N(group)};              \
    }                                                                               \
    BUILTIN ndrange_t ndrange_##N##D(SIZES size) { return (ndrange_t){N, {0}, SIDES_##N(size)}; }
RANGES(2, const private size_t *)
RANGES(3, const private size_t *)
RANGES(2, const generic size_t *)
RANGES(3, const generic size_t *)
