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
