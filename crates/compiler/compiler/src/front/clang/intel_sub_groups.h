// The functions of `cl_intel_subgroups`, and of its forms for other types and for local memory.
#ifdef cl_intel_subgroups

#define __FERROCL_F __attribute__((overloadable, convergent))

#define __FERROCL_SHUFFLE(T)                                \
    T __FERROCL_F intel_sub_group_shuffle(T, uint);         \
    T __FERROCL_F intel_sub_group_shuffle_xor(T, uint);     \
    T __FERROCL_F intel_sub_group_shuffle_down(T, T, uint); \
    T __FERROCL_F intel_sub_group_shuffle_up(T, T, uint);
#define __FERROCL_BROADCAST(T) T __FERROCL_F intel_sub_group_broadcast(T, uint);
#define __FERROCL_WIDTHS(M, T) M(T) M(T##2) M(T##3) M(T##4) M(T##8) M(T##16)
#define __FERROCL_ARITHMETIC(T, NAME)                       \
    T __FERROCL_F intel_sub_group_reduce##NAME(T);          \
    T __FERROCL_F intel_sub_group_scan_inclusive##NAME(T);  \
    T __FERROCL_F intel_sub_group_scan_exclusive##NAME(T);
#define __FERROCL_NARROW(T)                                                          \
    __FERROCL_WIDTHS(__FERROCL_SHUFFLE, T) __FERROCL_WIDTHS(__FERROCL_BROADCAST, T) \
    __FERROCL_ARITHMETIC(T, _add) __FERROCL_ARITHMETIC(T, _min) __FERROCL_ARITHMETIC(T, _max)

__FERROCL_NARROW(char)
__FERROCL_NARROW(uchar)
__FERROCL_NARROW(short)
__FERROCL_NARROW(ushort)
__FERROCL_WIDTHS(__FERROCL_SHUFFLE, int)
__FERROCL_WIDTHS(__FERROCL_SHUFFLE, uint)
__FERROCL_WIDTHS(__FERROCL_SHUFFLE, float)
__FERROCL_SHUFFLE(long)
__FERROCL_SHUFFLE(ulong)
// The extension has only scalars of these two, but CLBlast shuffles their vectors.
#ifdef cl_khr_fp16
__FERROCL_WIDTHS(__FERROCL_SHUFFLE, half)
#endif
#ifdef cl_khr_fp64
__FERROCL_WIDTHS(__FERROCL_SHUFFLE, double)
#endif

#if defined(__opencl_c_read_write_images)
#define __FERROCL_READ_WRITE(...) __VA_ARGS__
#else
#define __FERROCL_READ_WRITE(...)
#endif
#define __FERROCL_BLOCK(T, V, READ, WRITE)                                  \
    V __FERROCL_F READ(const __global T *);                                 \
    V __FERROCL_F READ(const __local T *);                                  \
    V __FERROCL_F READ(__read_only image2d_t, int2);                        \
    void __FERROCL_F WRITE(__global T *, V);                                \
    void __FERROCL_F WRITE(__local T *, V);                                 \
    void __FERROCL_F WRITE(__write_only image2d_t, int2, V);                \
    __FERROCL_READ_WRITE(V __FERROCL_F READ(__read_write image2d_t, int2);) \
    __FERROCL_READ_WRITE(void __FERROCL_F WRITE(__read_write image2d_t, int2, V);)
#define __FERROCL_BLOCK_OF(T, S, N) \
    __FERROCL_BLOCK(T, T##N, intel_sub_group_block_read##S##N, intel_sub_group_block_write##S##N)
#define __FERROCL_BLOCKS(T, S) \
    __FERROCL_BLOCK_OF(T, S, ) __FERROCL_BLOCK_OF(T, S, 2) __FERROCL_BLOCK_OF(T, S, 4) __FERROCL_BLOCK_OF(T, S, 8)

__FERROCL_BLOCKS(uint, )
__FERROCL_BLOCKS(uint, _ui)
__FERROCL_BLOCKS(ulong, _ul)
__FERROCL_BLOCKS(ushort, _us)
__FERROCL_BLOCKS(uchar, _uc)
__FERROCL_BLOCK_OF(ushort, _us, 16)
__FERROCL_BLOCK_OF(uchar, _uc, 16)

#endif
