// Which address space a generic pointer is in.
#include "builtin.h"

HELPER bool is_global(const generic void *pointer) {
    return !(__ferrocl_is_local(pointer) | __ferrocl_is_private(pointer));
}

global void *__to_global(generic void *pointer) { return is_global(pointer) ? (global void *)pointer : 0; }
local void *__to_local(generic void *pointer) { return __ferrocl_is_local(pointer) ? (local void *)pointer : 0; }

private void *__to_private(generic void *pointer) {
    return __ferrocl_is_private(pointer) ? (private void *)pointer : 0;
}

BUILTIN cl_mem_fence_flags get_fence(const generic void *pointer) {
    return __ferrocl_is_local(pointer) ? CLK_LOCAL_MEM_FENCE : is_global(pointer) ? CLK_GLOBAL_MEM_FENCE : 0;
}

BUILTIN cl_mem_fence_flags get_fence(generic void *pointer) { return get_fence((const generic void *)pointer); }
