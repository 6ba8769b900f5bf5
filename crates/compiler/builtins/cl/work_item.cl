// The work-item functions, barriers and the fences of OpenCL C 1.2.
#include "builtin.h"

#define BY_DIMENSION(NAME, OUT_OF_RANGE)                                                  \
    BUILTIN size_t get_##NAME(uint dimension) {                                           \
        size_t x = __ferrocl_##NAME(0), y = __ferrocl_##NAME(1), z = __ferrocl_##NAME(2); \
        size_t value = dimension == 2 ? z : OUT_OF_RANGE;                                 \
        value = dimension == 1 ? y : value;                                               \
        return dimension == 0 ? x : value;                                                \
    }
BY_DIMENSION(global_id, 0)
BY_DIMENSION(local_id, 0)
BY_DIMENSION(group_id, 0)
BY_DIMENSION(global_offset, 0)
BY_DIMENSION(global_size, 1)
BY_DIMENSION(local_size, 1)
BY_DIMENSION(enqueued_local_size, 1)
BY_DIMENSION(num_groups, 1)

BUILTIN uint get_work_dim(void) { return __ferrocl_work_dim(); }

BUILTIN size_t get_global_linear_id(void) {
    size_t x = __ferrocl_global_id(0) - __ferrocl_global_offset(0);
    size_t y = __ferrocl_global_id(1) - __ferrocl_global_offset(1);
    size_t z = __ferrocl_global_id(2) - __ferrocl_global_offset(2);
    return (z * __ferrocl_global_size(1) + y) * __ferrocl_global_size(0) + x;
}

BUILTIN size_t get_local_linear_id(void) {
    size_t row = __ferrocl_local_id(2) * __ferrocl_local_size(1) + __ferrocl_local_id(1);
    return row * __ferrocl_local_size(0) + __ferrocl_local_id(0);
}

BUILTIN void barrier(cl_mem_fence_flags flags) { __ferrocl_barrier(); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { __ferrocl_barrier(); }

HELPER void fence_beyond_group(memory_scope scope) {
    if (scope == memory_scope_device)
        __scoped_atomic_thread_fence(__ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE);
    else if (scope == memory_scope_all_svm_devices)
        __scoped_atomic_thread_fence(__ATOMIC_ACQ_REL, __MEMORY_SCOPE_SYSTEM);
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    fence_beyond_group(scope);
    __ferrocl_barrier();
    fence_beyond_group(scope);
}

// The specification asks for the work-group only, but programs from GPUs pass messages between groups with these.
#define FENCE(NAME, ORDER)                                               \
    BUILTIN void NAME(cl_mem_fence_flags flags) {                        \
        if (flags & CLK_GLOBAL_MEM_FENCE)                                \
            __scoped_atomic_thread_fence(ORDER, __MEMORY_SCOPE_DEVICE);  \
        else                                                             \
            __scoped_atomic_thread_fence(ORDER, __MEMORY_SCOPE_WRKGRP);  \
    }
FENCE(mem_fence, __ATOMIC_ACQ_REL)
FENCE(read_mem_fence, __ATOMIC_ACQUIRE)
FENCE(write_mem_fence, __ATOMIC_RELEASE)
