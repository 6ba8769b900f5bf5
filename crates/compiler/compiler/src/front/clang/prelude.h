// Follows Clang's own header in every program.

#ifdef __FERROCL_C_3_1__
#undef __OPENCL_C_VERSION__
#define __OPENCL_C_VERSION__ 310
#endif

// Other drivers take `half` without the pragma.
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

// Programs end a failed check with this, and the optimizer would remove the check.
#define __builtin_unreachable() __builtin_trap()
