// The exponential functions of `float`, on the hardware's `ex2`. That is within 2 ulp, and OpenCL allows 3.
#include "nvidia.h"

// Adding this rounds to an integer n, and leaves the exponent field of 2^n in the low bits.
#define ROUNDER (0x1.8p23f + 127)

// The nearest n whose power of two is normal, as that sum. The rest of the exponent stays with `ex2`.
HELPER float bounded(float rounded) { return __builtin_fminf(__builtin_fmaxf(rounded, ROUNDER - 126), ROUNDER + 127); }

// `ex2` flushes denormals, and the product does not.
HELPER float scaled_exp2(float rest, float rounded) {
    return __builtin_elementwise_exp2(rest) * as_float(as_uint(rounded) << 23);
}

// 2^(x (high + low)). Both pieces are positive, so an infinite x stays infinite.
HELPER float exp2_of_product(float x, float high, float low) {
    float rounded = bounded(__builtin_fmaf(x, high, ROUNDER));
    return scaled_exp2(__builtin_fmaf(x, low, __builtin_fmaf(x, high, ROUNDER - rounded)), rounded);
}

float __nvidia_exp(float x) { return exp2_of_product(x, 0x1.715476p0f, 0x1.4ae0cp-26f); }
float __nvidia_exp10(float x) { return exp2_of_product(x, 0x1.a934fp1f, 0x1.2f346ep-24f); }

float __nvidia_exp2(float x) {
    float rounded = bounded(x + ROUNDER);
    return scaled_exp2(x + (ROUNDER - rounded), rounded);
}
