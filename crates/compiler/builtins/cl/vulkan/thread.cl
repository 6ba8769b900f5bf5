// Barriers, generic pointers and `printf`.
#include "vulkan.h"

COLLECTIVE void __spirv_barrier_of_group(void);

void __vulkan_barrier(void) { __spirv_barrier_of_group(); }

// The top two bits of an address tell its space, as `vulkan/memory` lays them out.
int __vulkan_is_local(const generic void *pointer) { return (ulong)pointer >> 62 == 1; }
int __vulkan_is_private(const generic void *pointer) { return (ulong)pointer >> 62 == 2; }

// The only service is `printf`. The counter stops once the buffer is full, so that 32 bits are enough.
long __vulkan_service(uint service, private ulong *record) {
    global ulong *output = (global ulong *)GRID->output;
    global uint *counter = (global uint *)output;
    uint words = record[0], limit = __launch_output_words();
    if (__scoped_atomic_load_n(counter, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE) >= limit)
        return -1;
    uint start = 1 + __scoped_atomic_fetch_add(counter, words, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    if (start + words > limit)
        return -1;
    for (uint index = 0; index < words; index++)
        output[start + index] = record[index];
    return 0;
}
