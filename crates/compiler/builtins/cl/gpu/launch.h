// What all GPUs know of a launch. A back end calls `__gpu_NAME` in place of `__ferrocl_NAME`, unless it has its own.
#pragma once
#include "builtin.h"

// `launch::Grid`.
typedef const private struct {
    ulong first_id[3], first_group[3], global_offset[3], global_size[3], local_size[3], groups[3];
    ulong dimensions, variables, output, local_bytes, trap_flag;
} Grid;

// The back end knows these.
PURE Grid *__launch_grid(void);
PURE int __launch_is_narrow(void);
PURE int __launch_is_one_dimensional(void);
// The side of every block, or zero if it is not known.
PURE uint __launch_fixed_side(uint dimension);
PURE ulong __launch_output_words(void);
PURE int __launch_is_free_of_groups(void);
// The work-items of each thread, and which of them this is.
PURE uint __launch_copies(void);
PURE uint __launch_copy(void);

#define GRID __launch_grid()
