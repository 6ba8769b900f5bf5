// Where a work-item is, and what it needs of the launch.
#include "nvidia.h"

#define GRID __launch_grid()

#define REGISTER(NAME)                                                  \
    PURE uint NAME##_x(void) NVVM("read.ptx.sreg." #NAME ".x");         \
    PURE uint NAME##_y(void) NVVM("read.ptx.sreg." #NAME ".y");         \
    PURE uint NAME##_z(void) NVVM("read.ptx.sreg." #NAME ".z");         \
    HELPER uint NAME(uint axis) { return axis == 0 ? NAME##_x() : axis == 1 ? NAME##_y() : NAME##_z(); }
REGISTER(tid)
REGISTER(ntid)
REGISTER(ctaid)

HELPER bool is_unused(uint axis) { return (axis > 0) & (__launch_is_one_dimensional() != 0); }

HELPER uint side(uint axis) { return is_unused(axis) ? 1 : __launch_fixed_side(axis) ?: ntid(axis); }

// `Facts::coarsened_axis`.
HELPER uint copies(uint axis) { return axis == !__launch_is_one_dimensional() ? __launch_copies() : 1; }
HELPER uint copy(uint axis) { return copies(axis) > 1 ? __launch_copy() : 0; }

HELPER size_t widened(int value) {
    __builtin_assume(value >= 0);
    return (uint)value;
}

// The GPU has no 64-bit arithmetic of its own.
HELPER size_t position(size_t first, uint axis, uint step, uint own) {
    if (is_unused(axis))
        return 0;
    if (__launch_is_narrow())
        return widened((int)first + (int)ctaid(axis) * (int)step + (int)own);
    return first + (size_t)ctaid(axis) * step + own;
}

HELPER size_t bounded(size_t value, uint axis, size_t unused) {
    if (is_unused(axis))
        return unused;
    return __launch_is_narrow() ? widened(value) : value;
}

size_t __nvidia_local_id(uint axis) { return is_unused(axis) ? 0 : tid(axis); }
size_t __nvidia_local_size(uint axis) { return side(axis); }
size_t __nvidia_enqueued_local_size(uint axis) { return __launch_fixed_side(axis) ?: GRID->local_size[axis] & 0x7ff; }
size_t __nvidia_num_groups(uint axis) { return bounded(GRID->groups[axis], axis, 1); }
size_t __nvidia_global_size(uint axis) { return bounded(GRID->global_size[axis], axis, 1); }
size_t __nvidia_global_offset(uint axis) { return bounded(GRID->global_offset[axis], axis, 0); }
uint __nvidia_work_dim(void) { return __launch_is_one_dimensional() ? 1 : GRID->dimensions; }

size_t __nvidia_group_id(uint axis) { return position(GRID->first_group[axis], axis, copies(axis), copy(axis)); }

// Adjacent rows have most to share. Within a row, adjacent threads should read adjacent addresses.
size_t __nvidia_global_id(uint axis) {
    bool adjacent = (axis > 0) & (__launch_is_free_of_groups() != 0);
    uint own = adjacent ? tid(axis) * copies(axis) + copy(axis) : copy(axis) * side(axis) + tid(axis);
    return position(GRID->first_id[axis], axis, side(axis) * copies(axis), own);
}

HELPER int is_inside(uint axis) {
    if (__launch_fixed_side(axis) && copies(axis) == 1)
        return true;
    if (!__launch_is_free_of_groups())
        return copies(axis) == 1 || __nvidia_group_id(axis) < __nvidia_num_groups(axis);
    if (__launch_is_narrow())
        return is_unused(axis) || (int)__nvidia_global_id(axis) < (int)(GRID->global_offset[axis] + GRID->global_size[axis]);
    return __nvidia_global_id(axis) - __nvidia_global_offset(axis) < __nvidia_global_size(axis);
}

int __nvidia_is_in_range(void) { return is_inside(0) & is_inside(1) & is_inside(2); }

uint __nvidia_lane(void) { return lane_id() & (__ferrocl_sub_group_width() - 1); }

uint __nvidia_sub_group_id(void) {
    uint row = __nvidia_local_id(2) * side(1) + __nvidia_local_id(1);
    return (row * side(0) + tid(0)) / __ferrocl_sub_group_width();
}

global void *__nvidia_variables(void) { return (global void *)GRID->variables; }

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
