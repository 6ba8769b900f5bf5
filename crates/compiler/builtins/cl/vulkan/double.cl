// What a Vulkan GPU may lack of `double`.
#include "elementary.h"
#include "vulkan.h"

#define T double
#define U ulong
#define S long
#define WIDE unsigned _BitInt(128)
#define SUFFIX f64
#define FRACTION_BITS 52
#define NEWTON_STEPS 2
#define MODERATE 0x1p400
#include "exact.h"

// Rounds to an odd `float`, which does no harm to a second rounding to `half`.
float __vulkan_to_odd_float(double x) {
    float nearest = x;
    uint odd = (as_uint(nearest) - (ABS((double)nearest) > ABS(x))) | 1;
    return nearest < x || nearest > x ? as_float(odd) : nearest;
}

// Older versions of lavapipe take every `double` above 2^24 for a whole number.
HELPER double nearest_whole(double x) { return ABS(x) < 0x1p52 ? COPYSIGN(ABS(x) + 0x1p52 - 0x1p52, x) : x; }
HELPER double whole_below(double x) { return nearest_whole(x) > x ? nearest_whole(x) - 1 : nearest_whole(x); }

double __vulkan_exact_roundeven_f64(double x) { return nearest_whole(x); }
double __vulkan_exact_floor_f64(double x) { return whole_below(x); }
double __vulkan_exact_ceil_f64(double x) { return -whole_below(-x); }
double __vulkan_exact_trunc_f64(double x) { return COPYSIGN(whole_below(ABS(x)), x); }
