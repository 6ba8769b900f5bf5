// Conversions between stored channels and colours. Normalized integers are filtered first and scaled once.
#include "layout.h"

HELPER bool is_srgb(uint format) { return channel_order(format) == CLK_sRGBA || channel_order(format) == CLK_sBGRA; }

// y^2.4 is (y r)^3, where r = y^(-1/5) comes from the bits of y and three Newton steps. 255 gives exactly one.
HELPER float3 srgb_to_linear(float3 code) {
    float3 y = 1 - (255 - code) * (1 / (255 * 1.055f));
    float3 r = as_float3(as_int(1.0f) + CONVERT(int3, CONVERT(float3, as_int(1.0f) - as_int3(y)) * 0.2f));
    for (int step = 0; step < 3; step++)
        r += 0.2f * r * (1 - (y * r) * (r * r) * (r * r));
    float3 root = y * r;
    return code <= 0.04045f * 255 ? code * (1 / (255 * 12.92f)) : root * root * root;
}

float4 __image_decode(uint format, uint4 channels) {
    int4 whole = as_int4(channels);
    switch (channel_type(format)) {
    case CLK_FLOAT: return as_float4(channels);
    case CLK_HALF_FLOAT: return CONVERT(float4, as_half4(CONVERT(ushort4, channels)));
    case CLK_SNORM_INT8: return CONVERT(float4, __builtin_elementwise_max(whole, (int4)-CHAR_MAX));
    case CLK_SNORM_INT16: return CONVERT(float4, __builtin_elementwise_max(whole, (int4)-SHRT_MAX));
    }
    float4 codes = CONVERT(float4, whole);
    return is_srgb(format) ? (float4)(srgb_to_linear(codes.xyz), codes.w) : codes;
}

// For each width in use, the largest value times its rounded reciprocal is exactly one.
float4 __image_normalize(uint format, float4 decoded) {
    float4 scaled = decoded * (1 / CONVERT(float4, largest_value(layout_of(format))));
    return is_floating(format) ? decoded : is_srgb(format) ? (float4)(decoded.xyz, scaled.w) : scaled;
}

uint4 __image_encode(uint format, float4 channels) {
    if (channel_type(format) == CLK_FLOAT)
        return as_uint4(channels);
    if (channel_type(format) == CLK_HALF_FLOAT)
        return CONVERT(uint4, as_ushort4(CONVERT(half4, channels)));
    Layout layout = layout_of(format);
    float4 low = layout.is_signed ? -1 : 0;
    // NaN becomes zero.
    channels = layout.is_signed ? (channels == channels ? channels : 0) : channels;
    channels = channels > low ? channels : low;
    channels = channels < 1 ? channels : 1;
    return as_uint4(CONVERT(int4, __builtin_elementwise_roundeven(channels * CONVERT(float4, largest_value(layout)))));
}

uint4 __image_saturate(uint format, uint4 channels) {
    Layout layout = layout_of(format);
    uint4 largest = largest_value(layout);
    int4 raised = __builtin_elementwise_max(as_int4(channels), as_int4(~largest));
    return layout.is_signed ? as_uint4(__builtin_elementwise_min(raised, as_int4(largest)))
                            : __builtin_elementwise_min(channels, largest);
}

uint4 __image_to_rgba(uint format, uint4 channels, uint one) {
    switch (channel_order(format)) {
    case CLK_R: case CLK_DEPTH: return (uint4)(channels.x, 0, 0, one);
    case CLK_A: return (uint4)(0, 0, 0, channels.x);
    case CLK_RG: return (uint4)(channels.xy, 0, one);
    case CLK_RA: return (uint4)(channels.x, 0, 0, channels.y);
    case CLK_RGB: return (uint4)(channels.xyz, one);
    case CLK_BGRA: case CLK_sBGRA: return channels.zyxw;
    case CLK_ARGB: return channels.yzwx;
    case CLK_ABGR: return channels.wzyx;
    case CLK_INTENSITY: return channels.x;
    case CLK_LUMINANCE: return (uint4)(channels.xxx, one);
    default: return channels;
    }
}

uint4 __image_from_rgba(uint format, uint4 colour) {
    switch (channel_order(format)) {
    case CLK_R: case CLK_DEPTH: case CLK_INTENSITY: case CLK_LUMINANCE: return (uint4)(colour.x, 0, 0, 0);
    case CLK_A: return (uint4)(colour.w, 0, 0, 0);
    case CLK_RG: return (uint4)(colour.xy, 0, 0);
    case CLK_RA: return (uint4)(colour.xw, 0, 0);
    case CLK_RGB: return (uint4)(colour.xyz, 0);
    case CLK_BGRA: return colour.zyxw;
    case CLK_ARGB: return colour.wxyz;
    case CLK_ABGR: return colour.wzyx;
    default: return colour;
    }
}
