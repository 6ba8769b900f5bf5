// The steps of linear filtering.
#pragma once
#include "sampling.h"

// The two neighbours along an axis: their indices in the image, and a mask that is zero for one in the border.
typedef struct {
    int2 index;
    uint2 kept;
    float weight;
} Taps;

HELPER float4 blend(uint format, float4 low, float4 high, float weight) {
    // The shorter form is exact between equal texels, but would overflow and turn infinities into NaN.
    float4 start = is_floating(format) ? low * (1 - weight) : low, step = is_floating(format) ? high : high - low;
    return __ferrocl_has_fma() ? __builtin_elementwise_fma(step, (float4)weight, start) : step * weight + start;
}

// Filters along one row, and gives decoded channels.
float4 __image_blend_row(Image *image, int2 columns, uint2 kept, float weight, int row, int slice, uint sampler);
