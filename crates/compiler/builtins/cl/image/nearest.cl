// Reads of one texel. Outside the image all channels are zero, which is the border colour as it would be stored.
#include "sampling.h"

HELPER uint4 texel_or_border(Image *image, int3 at, bool inside) {
    uint format = __ferrocl_image_format(image);
    Layout layout = layout_of(format);
    uint4 words = 0;
    if (inside)
        words = load_words(locate(image, format, layout.bytes, at), layout.bytes);
    return unpack(words, layout);
}

uint4 __image_fetch(Image *image, uint shape, uint sampler, int4 position) {
    int3 size = extent(image, shape), at = SPREAD(shape, position);
    int3 confined = {confine(at.x, size.x), confine(at.y, size.y), confine(at.z, size.z)};
    bool to_edge = (sampler & ADDRESS_MODE) == CLK_ADDRESS_CLAMP_TO_EDGE;
    at.z = shape & SHAPE_ARRAY ? confined.z : at.z;
    return texel_or_border(image, to_edge ? confined : at, to_edge | is_inside(at, size));
}

HELPER int nearest_index(float coordinate, int size, uint sampler) {
    float x = in_texels(coordinate, size, sampler);
    switch (sampler & ADDRESS_MODE) {
    case CLK_ADDRESS_CLAMP: return __builtin_elementwise_floor(bound(x, -1, size));
    case CLK_ADDRESS_REPEAT: return x < size ? x : 0;
    default: return bound(x, 0, size - 1);
    }
}

uint4 __image_nearest(Image *image, uint shape, uint sampler, float4 position) {
    int3 size = extent(image, shape);
    float3 along = SPREAD(shape, position);
    int3 at = {nearest_index(along.x, size.x, sampler), 0, 0};
    if ((shape & SHAPE_AXES) != SHAPE_1D)
        at.y = nearest_index(along.y, size.y, sampler);
    if (shape == SHAPE_3D)
        at.z = nearest_index(along.z, size.z, sampler);
    if (shape & SHAPE_ARRAY)
        at.z = nearest_layer(along.z, size.z);
    return texel_or_border(image, at, ((sampler & ADDRESS_MODE) != CLK_ADDRESS_CLAMP) | is_inside(at, size));
}
