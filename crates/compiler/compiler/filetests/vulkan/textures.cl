// Only the image whose format has the flag of textures is filtered by them.
// passes: choose-textures
// target: vulkan
// version: full format1=0x10b510d2 format2=0x50b510d2
// output: asm
// count 1: OpImageSampleExplicitLod
// output: needs
// check: textures: [
// check: 2,
constant sampler_t linear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;

kernel void k(global float4 *out, read_only image2d_t plain, read_only image2d_t textured) {
    *out = read_imagef(plain, linear, out->xy) + read_imagef(textured, linear, out->zw);
}
