// The record of an image, and the routines that all image functions come down to.
#pragma once
#include "builtin.h"

// `launch::Image`.
typedef const global struct {
    global uchar *data;
    ulong row_pitch, slice_pitch;
    int width, height, depth, layers;
} Image;

#define COMPACT 0x80000000u
#define TEXTURED 0x40000000u
#define ADDRESS_MODE 0xe
#define CONVERT(T, VALUE) __builtin_convertvector(VALUE, T)

// What the coordinates of an image type mean. The layer of an array follows its last axis.
enum Shape { SHAPE_1D = 1, SHAPE_2D = 2, SHAPE_3D = 3, SHAPE_AXES = 3, SHAPE_ARRAY = 4 };

HELPER uint channel_order(uint format) { return (format & ~(COMPACT | TEXTURED)) >> 16; }
HELPER uint channel_type(uint format) { return format & 0xffff; }

// These give the channels as they are stored. Each is in a file of its own, so that it is inlined only into a kernel.
uint4 __image_fetch(Image *image, uint shape, uint sampler, int4 position);
uint4 __image_nearest(Image *image, uint shape, uint sampler, float4 position);
float4 __image_linear(Image *image, uint shape, uint sampler, float4 position);
void __image_store(Image *image, uint shape, int4 position, uint4 channels);

// These convert between stored channels and colours.
float4 __image_decode(uint format, uint4 channels);
float4 __image_normalize(uint format, float4 decoded);
uint4 __image_to_rgba(uint format, uint4 channels, uint one);
uint4 __image_from_rgba(uint format, uint4 colour);
uint4 __image_encode(uint format, float4 channels);
uint4 __image_saturate(uint format, uint4 channels);
