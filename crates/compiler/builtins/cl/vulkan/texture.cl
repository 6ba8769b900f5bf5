// Linear filtering by the texture units, for the images that the device has made textures of.
#include "image/sampling.h"
#include "vulkan.h"

// The index of the image's argument if it has textures in this version, and otherwise negative.
PURE int __launch_texture(Image *image);
// `wrap` is a literal `vulkan::Wrap`.
PURE float4 __spirv_sample(int argument, uint wrap, float x, float y) __attribute__((nomerge));

float4 __vulkan_image_linear(Image *image, uint shape, uint sampler, float4 position) {
    int texture = __launch_texture(image);
    if (shape != SHAPE_2D || texture < 0)
        return __image_linear(image, shape, sampler, position);
    uint format = __ferrocl_image_format(image), mode = sampler & ADDRESS_MODE;
    float x = position.x, y = position.y;
    if (!(sampler & CLK_NORMALIZED_COORDS_TRUE))
        x = __spirv_divide_f32(x, image->width), y = __spirv_divide_f32(y, image->height);
    float4 texel = mode == CLK_ADDRESS_CLAMP             ? __spirv_sample(texture, 1, x, y)
                   : mode == CLK_ADDRESS_REPEAT          ? __spirv_sample(texture, 2, x, y)
                   : mode == CLK_ADDRESS_MIRRORED_REPEAT ? __spirv_sample(texture, 3, x, y)
                                                         : __spirv_sample(texture, 0, x, y);
    // The caller normalizes.
    return is_floating(format) ? texel : texel * CONVERT(float4, largest_value(layout_of(format)));
}
