#include "layout.h"

// A write outside the image is dropped.
void __image_store(Image *image, uint shape, int4 position, uint4 channels) {
    uint format = __ferrocl_image_format(image);
    Layout layout = layout_of(format);
    int3 at = SPREAD(shape, position);
    if (!is_inside(at, extent(image, shape)))
        return;
    uint4 parts = (channels & ((uint4)UINT_MAX >> (32 - layout.bits))) << layout.shift;
    uint2 halves = parts.even | parts.odd;
    uint4 words = layout.bits.x == 32 ? parts : layout.bits.x == 16 ? halves.xyxy : halves.x | halves.y;
    global uchar *texel = locate(image, format, layout.bytes, at);
    global uint *word = (global uint *)texel;
    switch (layout.bytes) {
    case 1: *texel = words.x; break;
    case 2: *(global ushort *)texel = words.x; break;
    case 4: *word = words.x; break;
    case 8: word[0] = words.x, word[1] = words.y; break;
    default: word[0] = words.x, word[1] = words.y, word[2] = words.z, word[3] = words.w;
    }
}
