// What a Vulkan GPU may lack of `float` and `half`.
#include "elementary.h"
#include "vulkan.h"

#define T float
#define U uint
#define S int
#define WIDE ulong
#define SUFFIX f32
#define FRACTION_BITS 23
#define NEWTON_STEPS 0
#define MODERATE 0x1p40f
#include "exact.h"

// Vulkan bounds the error of a division only for divisors whose reciprocal is normal.
float __vulkan_estimate_divide(float x, float y) {
    float scale = ABS(y) > 0x1p100f ? 0x1p-32f : __profile_keeps_denormals() && ABS(y) < 0x1p-100f ? 0x1p32f : 1;
    return __spirv_divide_f32(x * scale, y * scale);
}

// These two instructions may take a denormal for zero, whatever the mode.
float __vulkan_estimate_sqrt(float x) {
    bool is_tiny = __profile_keeps_denormals() && x < FLT_MIN;
    float root = __spirv_sqrt_f32(is_tiny ? x * 0x1p32f : x);
    return is_tiny ? root * 0x1p-16f : root;
}

float __vulkan_estimate_rsqrt(float x) {
    bool is_tiny = __profile_keeps_denormals() && x < FLT_MIN;
    float root = __spirv_rsqrt_f32(is_tiny ? x * 0x1p32f : x);
    return is_tiny ? root * 0x1p16f : root;
}

// Between `float` and the bits of a `half`. Neither meets a denormal `float`.
float __vulkan_from_half(uint bits) {
    uint magnitude = bits & 0x7fff, moved = magnitude << 13;
    uint large = magnitude >= 0x7c00 ? moved | 0x7f800000 : moved + ((127 - 15) << 23);
    return as_float((magnitude < 0x400 ? as_uint(magnitude * 0x1p-24f) : large) | (bits & 0x8000) << 16);
}

uint __vulkan_to_half(float x) {
    uint magnitude = as_uint(x) & 0x7fffffff;
    uint normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint denormal = as_uint(ABS(x) + 0.5f) - as_uint(0.5f);
    uint finite = magnitude < as_uint(0x1p-14f) ? denormal : at_most(normal, 0x7c00u);
    return (magnitude > 0x7f800000 ? 0x7e00 | (magnitude >> 13 & 0x3ff) : finite) | (as_uint(x) >> 16 & 0x8000);
}
