// cl_khr_kernel_clock. One clock serves every scope.
#include "builtin.h"

#define CLOCK(SCOPE)                                                     \
    BUILTIN ulong clock_read_##SCOPE(void) { return __ferrocl_clock(); } \
    BUILTIN uint2 clock_read_hilo_##SCOPE(void) { return as_uint2(__ferrocl_clock()); }
CLOCK(device)
CLOCK(work_group)
CLOCK(sub_group)
