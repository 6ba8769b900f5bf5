// Where a texel lies in memory, and its channels in the texel.
#pragma once
#include "image.h"

typedef ushort __attribute__((aligned(1))) loose_ushort;
typedef uint __attribute__((aligned(2))) loose_uint;
typedef ulong __attribute__((aligned(4))) loose_ulong;

// Each channel is `bits` wide, and starts `shift` bits into its 32-bit word.
typedef struct {
    uint4 bits, shift;
    uint bytes;
    bool is_signed;
} Layout;

HELPER uint channel_count(uint order) {
    switch (order) {
    case CLK_R: case CLK_A: case CLK_INTENSITY: case CLK_LUMINANCE: case CLK_DEPTH: return 1;
    case CLK_RG: case CLK_RA: return 2;
    default: return 4;
    }
}

HELPER Layout whole_bytes(uint format, uint bits, bool is_signed) {
    uint4 shift = (uint4)(0, 1, 2, 3) * bits % 32;
    return (Layout){bits, shift, bits / 8 * channel_count(channel_order(format)), is_signed};
}

HELPER Layout layout_of(uint format) {
    uint bits = 32;
    bool is_signed = false;
    switch (channel_type(format)) {
    case CLK_UNORM_SHORT_565: return (Layout){(uint4)(5, 6, 5, 1), (uint4)(11, 5, 0, 16), 2, false};
    case CLK_UNORM_SHORT_555: return (Layout){(uint4)(5, 5, 5, 1), (uint4)(10, 5, 0, 16), 2, false};
    case CLK_UNORM_INT_101010: return (Layout){(uint4)(10, 10, 10, 2), (uint4)(20, 10, 0, 30), 4, false};
    case CLK_UNORM_INT_101010_2: return (Layout){(uint4)(10, 10, 10, 2), (uint4)(22, 12, 2, 0), 4, false};
    case CLK_SNORM_INT8: case CLK_SIGNED_INT8: is_signed = true; __attribute__((fallthrough));
    case CLK_UNORM_INT8: case CLK_UNSIGNED_INT8: bits = 8; break;
    case CLK_SNORM_INT16: case CLK_SIGNED_INT16: is_signed = true; __attribute__((fallthrough));
    case CLK_UNORM_INT16: case CLK_UNSIGNED_INT16: case CLK_HALF_FLOAT: bits = 16; break;
    }
    return whole_bytes(format, bits, is_signed);
}

HELPER uint4 largest_value(Layout layout) { return (uint4)UINT_MAX >> (32 - layout.bits + layout.is_signed); }

HELPER bool is_floating(uint format) {
    return channel_type(format) == CLK_FLOAT || channel_type(format) == CLK_HALF_FLOAT;
}

// A position as column, row and slice, whatever the shape.
#define SPREAD(SHAPE, POSITION)                                     \
    {POSITION.x, (SHAPE & SHAPE_AXES) == SHAPE_1D ? 0 : POSITION.y, \
     SHAPE == (SHAPE_1D | SHAPE_ARRAY) ? POSITION.y : SHAPE >= SHAPE_3D ? POSITION.z : 0}

HELPER int3 extent(Image *image, uint shape) {
    int rows = (shape & SHAPE_AXES) == SHAPE_1D ? 1 : image->height;
    return (int3)(image->width, rows, shape & SHAPE_ARRAY ? image->layers : shape == SHAPE_3D ? image->depth : 1);
}

HELPER bool is_inside(int3 at, int3 size) {
    return ((uint)at.x < (uint)size.x) & ((uint)at.y < (uint)size.y) & ((uint)at.z < (uint)size.z);
}

HELPER global uchar *locate(Image *image, uint format, uint bytes, int3 at) {
    int near = at.z * (int)image->slice_pitch + at.y * (int)image->row_pitch + at.x * (int)bytes;
    long far = at.z * image->slice_pitch + at.y * image->row_pitch + at.x * (long)bytes;
    return image->data + (format & COMPACT ? near : far);
}

HELPER uint4 load_words(const global uchar *texel, uint bytes) {
    const global uint *words = (const global uint *)texel;
    switch (bytes) {
    case 1: return *texel;
    case 2: return *(const global ushort *)texel;
    case 4: return *words;
    case 8: return as_uint2(*(const global loose_ulong *)texel).xyxy;
    default: return as_uint4((ulong2)(*(const global loose_ulong *)words, *(const global loose_ulong *)(words + 2)));
    }
}

HELPER uint4 unpack(uint4 words, Layout layout) {
    uint4 top = (layout.bits.x == 16 ? words.xxyy : words) << (32 - layout.bits - layout.shift);
    return layout.is_signed ? as_uint4(as_int4(top) >> as_int4(32 - layout.bits)) : top >> (32 - layout.bits);
}
