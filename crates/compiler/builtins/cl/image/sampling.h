// The specification's addressing modes, one axis at a time.
#pragma once
#include "layout.h"

HELPER int confine(int index, int size) {
    return __builtin_elementwise_min(__builtin_elementwise_max(index, 0), size - 1);
}

// NaN becomes `low`.
HELPER float bound(float x, float low, float high) {
    x = x > low ? x : low;
    return x < high ? x : high;
}

HELPER float in_texels(float coordinate, int size, uint sampler) {
    uint mode = sampler & ADDRESS_MODE;
    float repeated = coordinate - __builtin_elementwise_floor(coordinate);
    float mirrored = __builtin_fabsf(coordinate - 2 * __builtin_elementwise_roundeven(0.5f * coordinate));
    coordinate = mode == CLK_ADDRESS_REPEAT ? repeated : mode == CLK_ADDRESS_MIRRORED_REPEAT ? mirrored : coordinate;
    return sampler & CLK_NORMALIZED_COORDS_TRUE ? coordinate * size : coordinate;
}

HELPER int nearest_layer(float coordinate, int layers) {
    return __builtin_elementwise_roundeven(bound(coordinate, 0, layers - 1));
}
