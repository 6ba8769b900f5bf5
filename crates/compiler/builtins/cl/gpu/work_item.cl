// Where a work-item is, and what it needs of the launch.
#include "launch.h"

// The back end gives these: a thread's place in its block, the block's size, and the block's place in the dispatch.
#define REGISTER(NAME)                                                                        \
    PURE uint __launch_##NAME##_x(void), __launch_##NAME##_y(void), __launch_##NAME##_z(void); \
    HELPER uint NAME(uint axis) {                                                             \
        uint x = __launch_##NAME##_x(), y = __launch_##NAME##_y(), z = __launch_##NAME##_z(); \
        return axis == 0 ? x : axis == 1 ? y : z;                                             \
    }
REGISTER(thread)
REGISTER(threads)
REGISTER(block)

HELPER bool is_unused(uint axis) { return (axis > 0) & (__launch_is_one_dimensional() != 0); }

HELPER uint side(uint axis) { return is_unused(axis) ? 1 : __launch_fixed_side(axis) ?: threads(axis); }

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
        return widened((int)first + (int)block(axis) * (int)step + (int)own);
    return first + (size_t)block(axis) * step + own;
}

HELPER size_t bounded(size_t value, uint axis, size_t unused) {
    if (is_unused(axis))
        return unused;
    return __launch_is_narrow() ? widened(value) : value;
}

size_t __gpu_local_id(uint axis) { return is_unused(axis) ? 0 : thread(axis); }
size_t __gpu_local_size(uint axis) { return side(axis); }
size_t __gpu_enqueued_local_size(uint axis) { return __launch_fixed_side(axis) ?: GRID->local_size[axis] & 0x7ff; }
size_t __gpu_num_groups(uint axis) { return bounded(GRID->groups[axis], axis, 1); }
size_t __gpu_global_size(uint axis) { return bounded(GRID->global_size[axis], axis, 1); }
size_t __gpu_global_offset(uint axis) { return bounded(GRID->global_offset[axis], axis, 0); }
uint __gpu_work_dim(void) { return __launch_is_one_dimensional() ? 1 : GRID->dimensions; }

size_t __gpu_group_id(uint axis) { return position(GRID->first_group[axis], axis, copies(axis), copy(axis)); }

// Adjacent rows have most to share. Within a row, adjacent threads should read adjacent addresses.
size_t __gpu_global_id(uint axis) {
    bool adjacent = (axis > 0) & (__launch_is_free_of_groups() != 0);
    uint own = adjacent ? thread(axis) * copies(axis) + copy(axis) : copy(axis) * side(axis) + thread(axis);
    return position(GRID->first_id[axis], axis, side(axis) * copies(axis), own);
}

HELPER int is_inside(uint axis) {
    if (__launch_fixed_side(axis) && copies(axis) == 1)
        return true;
    if (!__launch_is_free_of_groups())
        return copies(axis) == 1 || __gpu_group_id(axis) < __gpu_num_groups(axis);
    if (__launch_is_narrow())
        return is_unused(axis) || (int)__gpu_global_id(axis) < (int)(GRID->global_offset[axis] + GRID->global_size[axis]);
    return __gpu_global_id(axis) - __gpu_global_offset(axis) < __gpu_global_size(axis);
}

int __gpu_is_in_range(void) { return is_inside(0) & is_inside(1) & is_inside(2); }

uint __gpu_sub_group_id(void) {
    uint row = __gpu_local_id(2) * side(1) + __gpu_local_id(1);
    return (row * side(0) + thread(0)) / __ferrocl_sub_group_width();
}

global void *__gpu_variables(void) { return (global void *)GRID->variables; }
