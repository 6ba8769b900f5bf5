// Linear filtering by the texture units, for the images that they can read.
#include "image/sampling.h"
#include "nvidia.h"

// `launch::TexturedImage`.
typedef const global struct {
    ulong image[6];
    ulong edge, border, repeat, mirror;
} Textures;

float4 __nvidia_image_linear(Image *image, uint shape, uint sampler, float4 position) {
    uint format = __ferrocl_image_format(image), mode = sampler & ADDRESS_MODE;
    if (shape != SHAPE_2D || !(format & TEXTURED))
        return __image_linear(image, shape, sampler, position);
    Textures *all = (Textures *)image;
    bool wraps = mode == CLK_ADDRESS_REPEAT || mode == CLK_ADDRESS_MIRRORED_REPEAT;
    ulong texture = wraps ? mode == CLK_ADDRESS_REPEAT ? all->repeat : all->mirror
                          : mode == CLK_ADDRESS_CLAMP  ? all->border : all->edge;
    bool scales = !wraps && sampler & CLK_NORMALIZED_COORDS_TRUE;
    float2 at = scales ? position.xy * (float2)(image->width, image->height) : position.xy;
    // The caller normalizes.
    float4 scale = is_floating(format) ? 1 : CONVERT(float4, largest_value(layout_of(format)));
    return __launch_filter(texture, at.x, at.y) * scale;
}
