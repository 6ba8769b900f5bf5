// A constant sampler is its flags.
// passes: fold-samplers
// output: after fold-samplers
// not: call spir_func ptr addrspace({{}}) @__translate_sampler_initializer
// check: inttoptr (i64 18 to ptr
kernel void k(global float4 *out, read_only image2d_t image) {
    const sampler_t sampler = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    *out = read_imagef(image, sampler, (int2)(1, 2));
}
