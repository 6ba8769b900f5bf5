// The functions of `cl_khr_work_group_uniform_arithmetic`.
#if defined(cl_khr_work_group_uniform_arithmetic) && defined(__opencl_c_work_group_collective_functions)

#define __FERROCL_DECLARE(T, NAME)                                                   \
    T __attribute__((overloadable, convergent)) work_group_reduce##NAME(T);         \
    T __attribute__((overloadable, convergent)) work_group_scan_inclusive##NAME(T); \
    T __attribute__((overloadable, convergent)) work_group_scan_exclusive##NAME(T);
#define __FERROCL_INTEGER(T) \
    __FERROCL_DECLARE(T, _mul) __FERROCL_DECLARE(T, _and) __FERROCL_DECLARE(T, _or) __FERROCL_DECLARE(T, _xor)

__FERROCL_INTEGER(int)
__FERROCL_INTEGER(uint)
__FERROCL_INTEGER(long)
__FERROCL_INTEGER(ulong)
__FERROCL_DECLARE(int, _logical_and)
__FERROCL_DECLARE(int, _logical_or)
__FERROCL_DECLARE(int, _logical_xor)
__FERROCL_DECLARE(float, _mul)
#ifdef cl_khr_fp16
__FERROCL_DECLARE(half, _mul)
#endif
#ifdef cl_khr_fp64
__FERROCL_DECLARE(double, _mul)
#endif

#undef __FERROCL_DECLARE
#undef __FERROCL_INTEGER
#endif
