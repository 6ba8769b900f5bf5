// What a thread can ask of an NVIDIA GPU and of the driver.
#include "nvidia.h"

uint __nvidia_lane(void) { return lane_id() & (__ferrocl_sub_group_width() - 1); }

PURE bool is_shared(const private void *pointer) NVVM("isspacep.shared");
PURE bool is_stack(const private void *pointer) NVVM("isspacep.local");
// PTX's generic addresses are those that portable IR calls private.
int __nvidia_is_local(const generic void *pointer) { return is_shared((const private void *)pointer); }
int __nvidia_is_private(const generic void *pointer) { return is_stack((const private void *)pointer); }

ulong global_timer(void) NVVM("read.ptx.sreg.globaltimer");
ulong __nvidia_clock(void) { return global_timer(); }

// The only service is `printf`.
long __nvidia_service(uint service, private ulong *record) {
    global ulong *output = (global ulong *)GRID->output;
    ulong words = record[0];
    ulong start = 1 + __scoped_atomic_fetch_add(output, words, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    if (start + words > __launch_output_words())
        return -1;
    for (ulong index = 0; index < words; index++)
        output[start + index] = record[index];
    return 0;
}
