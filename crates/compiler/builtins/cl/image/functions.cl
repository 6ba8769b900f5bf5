// The image functions of every image type and access qualifier.
#include "image.h"
#include "opaque.h"

global void *__translate_sampler_initializer(uint flags) { return (global void *)(ulong)flags; }

HELPER uint flags_of(ocl_sampler sampler) { return (ulong)sampler.pointer; }

#define WIDEN(T)                                                        \
    HELPER T##4 widen(T position) { return (T##4)(position, 0, 0, 0); } \
    HELPER T##4 widen(T##2 position) { return (T##4)(position, 0, 0); } \
    HELPER T##4 widen(T##4 position) { return position; }
WIDEN(int)
WIDEN(float)

HELPER uint4 texel(Image *image, uint shape, uint sampler, int4 at) { return __image_fetch(image, shape, sampler, at); }

HELPER uint4 texel(Image *image, uint shape, uint sampler, float4 at) {
    return __image_nearest(image, shape, sampler, at);
}

HELPER float4 sample(Image *image, uint shape, uint sampler, int4 at) {
    return __image_decode(__ferrocl_image_format(image), texel(image, shape, sampler, at));
}

HELPER float4 sample(Image *image, uint shape, uint sampler, float4 at) {
    if (sampler & CLK_FILTER_LINEAR)
        return __image_linear(image, shape, sampler, at);
    return __image_decode(__ferrocl_image_format(image), texel(image, shape, sampler, at));
}

#define READ(T)                                                                                     \
    HELPER float4 read_f(Image *image, uint shape, uint sampler, T##4 at) {                         \
        uint format = __ferrocl_image_format(image);                                                \
        float4 channels = __image_normalize(format, sample(image, shape, sampler, at));             \
        return as_float4(__image_to_rgba(format, as_uint4(channels), as_uint(1.0f)));               \
    }                                                                                               \
    HELPER uint4 read_ui(Image *image, uint shape, uint sampler, T##4 at) {                         \
        return __image_to_rgba(__ferrocl_image_format(image), texel(image, shape, sampler, at), 1); \
    }
READ(int)
READ(float)
#define read_h(...) CONVERT(half4, read_f(__VA_ARGS__))
#define read_i(...) as_int4(read_ui(__VA_ARGS__))
#define read_depth(...) read_f(__VA_ARGS__).x

HELPER uint4 stored(uint format, float4 colour) {
    return __image_encode(format, as_float4(__image_from_rgba(format, as_uint4(colour))));
}
HELPER uint4 stored(uint format, uint4 colour) { return __image_saturate(format, __image_from_rgba(format, colour)); }
HELPER uint4 stored(uint format, int4 colour) { return stored(format, as_uint4(colour)); }
HELPER uint4 stored(uint format, half4 colour) { return stored(format, CONVERT(float4, colour)); }
HELPER uint4 stored(uint format, float depth) { return stored(format, (float4)depth); }

// `N` is the width of the coordinate, `T` the colour, and `F` the end of the function's name.
#define SAMPLED(T, F, READER, IMAGE, SHAPE, N)                               \
    BUILTIN T read_image##F(IMAGE image, ocl_sampler sampler, int##N at) {   \
        return READER(image.pointer, SHAPE, flags_of(sampler), widen(at));   \
    }                                                                        \
    BUILTIN T read_image##F(IMAGE image, ocl_sampler sampler, float##N at) { \
        return READER(image.pointer, SHAPE, flags_of(sampler), widen(at));   \
    }
#define UNSAMPLED(T, F, READER, IMAGE, SHAPE, N)                          \
    BUILTIN T read_image##F(IMAGE image, int##N at) {                     \
        return READER(image.pointer, SHAPE, CLK_ADDRESS_NONE, widen(at)); \
    }
#define WRITTEN(T, F, READER, IMAGE, SHAPE, N)                                                                 \
    BUILTIN void write_image##F(IMAGE image, int##N at, T colour) {                                            \
        __image_store(image.pointer, SHAPE, widen(at), stored(__ferrocl_image_format(image.pointer), colour)); \
    }

#define COLOUR(M, ...)                                                 \
    M(float4, f, read_f, __VA_ARGS__) M(half4, h, read_h, __VA_ARGS__) \
    M(int4, i, read_i, __VA_ARGS__) M(uint4, ui, read_ui, __VA_ARGS__)
#define DEPTH(M, ...) M(float, f, read_depth, __VA_ARGS__)

#define QUERIES(IMAGE)                                                              \
    OPAQUE(IMAGE, Image)                                                            \
    BUILTIN int get_image_width(ocl_##IMAGE image) { return image.pointer->width; } \
    BUILTIN int get_image_channel_order(ocl_##IMAGE image) {                        \
        return channel_order(__ferrocl_image_format(image.pointer));                \
    }                                                                               \
    BUILTIN int get_image_channel_data_type(ocl_##IMAGE image) {                    \
        return channel_type(__ferrocl_image_format(image.pointer));                 \
    }
#define HEIGHT(IMAGE) BUILTIN int get_image_height(ocl_##IMAGE image) { return image.pointer->height; }
#define LAYERS(IMAGE) BUILTIN size_t get_image_array_size(ocl_##IMAGE image) { return image.pointer->layers; }
#define QUERIES_1D_ARRAY(IMAGE) QUERIES(IMAGE) LAYERS(IMAGE)
#define QUERIES_2D(IMAGE) \
    QUERIES(IMAGE)        \
    HEIGHT(IMAGE)         \
    BUILTIN int2 get_image_dim(ocl_##IMAGE image) { return (int2)(image.pointer->width, image.pointer->height); }
#define QUERIES_2D_ARRAY(IMAGE) QUERIES_2D(IMAGE) LAYERS(IMAGE)
#define QUERIES_3D(IMAGE)                                                                    \
    QUERIES(IMAGE)                                                                           \
    HEIGHT(IMAGE)                                                                            \
    BUILTIN int get_image_depth(ocl_##IMAGE image) { return image.pointer->depth; }          \
    BUILTIN int4 get_image_dim(ocl_##IMAGE image) {                                          \
        return (int4)(image.pointer->width, image.pointer->height, image.pointer->depth, 0); \
    }

#define IMAGE_TYPE(NAME, SHAPE, N, CONTENT, ASKED)     \
    ASKED(NAME##_ro) ASKED(NAME##_wo) ASKED(NAME##_rw) \
    CONTENT(SAMPLED, ocl_##NAME##_ro, SHAPE, N)        \
    CONTENT(UNSAMPLED, ocl_##NAME##_ro, SHAPE, N)      \
    CONTENT(UNSAMPLED, ocl_##NAME##_rw, SHAPE, N)      \
    CONTENT(WRITTEN, ocl_##NAME##_wo, SHAPE, N)        \
    CONTENT(WRITTEN, ocl_##NAME##_rw, SHAPE, N)
IMAGE_TYPE(image1d, SHAPE_1D, , COLOUR, QUERIES)
IMAGE_TYPE(image1d_buffer, SHAPE_1D, , COLOUR, QUERIES)
IMAGE_TYPE(image1d_array, SHAPE_1D | SHAPE_ARRAY, 2, COLOUR, QUERIES_1D_ARRAY)
IMAGE_TYPE(image2d, SHAPE_2D, 2, COLOUR, QUERIES_2D)
IMAGE_TYPE(image2d_depth, SHAPE_2D, 2, DEPTH, QUERIES_2D)
IMAGE_TYPE(image2d_array, SHAPE_2D | SHAPE_ARRAY, 4, COLOUR, QUERIES_2D_ARRAY)
IMAGE_TYPE(image2d_array_depth, SHAPE_2D | SHAPE_ARRAY, 4, DEPTH, QUERIES_2D_ARRAY)
IMAGE_TYPE(image3d, SHAPE_3D, 4, COLOUR, QUERIES_3D)
