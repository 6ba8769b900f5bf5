#include "linear.h"

// Gathers cost by the element, so two small neighbours are loaded as one.
HELPER uint2 load_pair(const global uchar *first, uint bytes) {
    if (bytes == 4)
        return as_uint2(*(const global loose_ulong *)first);
    uint both = bytes == 2 ? *(const global loose_uint *)first : *(const global loose_ushort *)first;
    return (uint2)(both & (UINT_MAX >> (32 - 8 * bytes)), both >> 8 * bytes);
}

float4 __image_blend_row(Image *image, int2 columns, uint2 kept, float weight, int row, int slice, uint sampler) {
    uint format = __ferrocl_image_format(image);
    Layout layout = layout_of(format);
    bool adjacent = (sampler & ADDRESS_MODE) != CLK_ADDRESS_REPEAT;
    uint4 low, high;
    if (adjacent & (layout.bytes <= 4) & ((format & COMPACT) != 0) & !__ferrocl_is_gpu()) {
        int first = __builtin_elementwise_min(columns.x, image->width - 2);
        uint2 pair = load_pair(locate(image, format, layout.bytes, (int3)(first, row, slice)), layout.bytes);
        low = columns.x == first ? pair.x : pair.y;
        high = columns.y == first ? pair.x : pair.y;
    } else {
        low = load_words(locate(image, format, layout.bytes, (int3)(columns.x, row, slice)), layout.bytes);
        high = load_words(locate(image, format, layout.bytes, (int3)(columns.y, row, slice)), layout.bytes);
    }
    float4 left = __image_decode(format, unpack(low & kept.x, layout));
    return blend(format, left, __image_decode(format, unpack(high & kept.y, layout)), weight);
}
