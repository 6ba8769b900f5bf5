// What every file of built-in functions starts from.
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#include "primitives.h"

#define BUILTIN __attribute__((overloadable))
#define HELPER static inline __attribute__((overloadable, always_inline))
// A rarely run function. It stays a call, and is widened once for a kernel. Its name starts with `__clc_`.
#define OUTLINED __attribute__((noinline, const))
// A long function that several built-in ones call. The compiler inlines it if the kernel has room.
#define SHARED __attribute__((overloadable, noinline, const))
// A function that mostly folds away for constant arguments, so that it is inlined however long it is.
#define FOLDING BUILTIN __attribute__((always_inline))

#define CONCAT_(A, B) A##B
#define CONCAT(A, B) CONCAT_(A, B)

// Each of these applies a macro to a list, and passes further arguments on.
#define EACH_VECTOR_WIDTH(M, ...) \
    M(2, __VA_ARGS__) M(3, __VA_ARGS__) M(4, __VA_ARGS__) M(8, __VA_ARGS__) M(16, __VA_ARGS__)
#define EACH_WIDTH(M, ...) M(, __VA_ARGS__) EACH_VECTOR_WIDTH(M, __VA_ARGS__)
#define EACH_WRITABLE_SPACE(M, ...) \
    M(global, __VA_ARGS__) M(local, __VA_ARGS__) M(private, __VA_ARGS__) M(generic, __VA_ARGS__)
#define EACH_SPACE(M, ...) M(constant, __VA_ARGS__) EACH_WRITABLE_SPACE(M, __VA_ARGS__)

// With a type come the signed and the unsigned integer of its size.
#define EACH_SIGNED(M, ...)                                                   \
    M(char, char, uchar, __VA_ARGS__) M(short, short, ushort, __VA_ARGS__)    \
    M(int, int, uint, __VA_ARGS__) M(long, long, ulong, __VA_ARGS__)
#define EACH_UNSIGNED(M, ...)                                                 \
    M(uchar, char, uchar, __VA_ARGS__) M(ushort, short, ushort, __VA_ARGS__)  \
    M(uint, int, uint, __VA_ARGS__) M(ulong, long, ulong, __VA_ARGS__)
#define EACH_INTEGER(M, ...) EACH_SIGNED(M, __VA_ARGS__) EACH_UNSIGNED(M, __VA_ARGS__)
#define EACH_FLOAT(M, ...) \
    M(half, short, ushort, __VA_ARGS__) M(float, int, uint, __VA_ARGS__) M(double, long, ulong, __VA_ARGS__)
#define EACH_TYPE(M, ...) EACH_INTEGER(M, __VA_ARGS__) EACH_FLOAT(M, __VA_ARGS__)

// The list `M(0, ...), M(1, ...)` and so on, with the hexadecimal digit of each component of a vector.
#define COMPONENTS_2(M, ...) M(0, __VA_ARGS__), M(1, __VA_ARGS__)
#define COMPONENTS_3(M, ...) COMPONENTS_2(M, __VA_ARGS__), M(2, __VA_ARGS__)
#define COMPONENTS_4(M, ...) COMPONENTS_3(M, __VA_ARGS__), M(3, __VA_ARGS__)
#define COMPONENTS_8(M, ...) \
    COMPONENTS_4(M, __VA_ARGS__), M(4, __VA_ARGS__), M(5, __VA_ARGS__), M(6, __VA_ARGS__), M(7, __VA_ARGS__)
#define COMPONENTS_16(M, ...)                                                                                 \
    COMPONENTS_8(M, __VA_ARGS__), M(8, __VA_ARGS__), M(9, __VA_ARGS__), M(a, __VA_ARGS__), M(b, __VA_ARGS__), \
        M(c, __VA_ARGS__), M(d, __VA_ARGS__), M(e, __VA_ARGS__), M(f, __VA_ARGS__)
