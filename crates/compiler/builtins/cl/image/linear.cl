#include "linear.h"

HELPER Taps taps_along(float coordinate, int size, uint sampler) {
    uint mode = sampler & ADDRESS_MODE;
    float x = bound(in_texels(coordinate, size, sampler) - 0.5f, -1, size), whole = __builtin_elementwise_floor(x);
    int low = whole, high = low + 1;
    int2 confined = {confine(low, size), __builtin_elementwise_min(high, size - 1)};
    int2 wrapped = {low < 0 ? size - 1 : confined.x, high < size ? high : 0};
    uint2 inside = as_uint2((int2)(low, high) == confined);
    return (Taps){mode == CLK_ADDRESS_REPEAT ? wrapped : confined, mode == CLK_ADDRESS_CLAMP ? inside : UINT_MAX,
                  x - whole};
}

HELPER float4 blend_row(Image *image, Taps x, int row, int slice, uint kept, uint sampler) {
    return __image_blend_row(image, x.index, x.kept & kept, x.weight, row, slice, sampler);
}

HELPER float4 blend_slice(Image *image, Taps x, Taps y, int slice, uint kept, uint sampler) {
    float4 low = blend_row(image, x, y.index.x, slice, kept & y.kept.x, sampler);
    float4 high = blend_row(image, x, y.index.y, slice, kept & y.kept.y, sampler);
    return blend(__ferrocl_image_format(image), low, high, y.weight);
}

float4 __image_linear(Image *image, uint shape, uint sampler, float4 position) {
    int3 size = extent(image, shape);
    float3 along = SPREAD(shape, position);
    int layer = shape & SHAPE_ARRAY ? nearest_layer(along.z, size.z) : 0;
    Taps x = taps_along(along.x, size.x, sampler);
    if ((shape & SHAPE_AXES) == SHAPE_1D)
        return blend_row(image, x, 0, layer, UINT_MAX, sampler);
    Taps y = taps_along(along.y, size.y, sampler);
    if (shape != SHAPE_3D)
        return blend_slice(image, x, y, layer, UINT_MAX, sampler);
    Taps z = taps_along(along.z, size.z, sampler);
    float4 low = blend_slice(image, x, y, z.index.x, z.kept.x, sampler);
    float4 high = blend_slice(image, x, y, z.index.y, z.kept.y, sampler);
    return blend(__ferrocl_image_format(image), low, high, z.weight);
}
