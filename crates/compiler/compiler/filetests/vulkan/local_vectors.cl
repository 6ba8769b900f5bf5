// A vector at any element of a local array is read in elements, and one at a multiple of its size as a whole.
// passes: align-local-vectors
// target: vulkan
// output: after scalarize
// count 4: load float, ptr addrspace(3)
// count 1: load <4 x float>, ptr addrspace(3)
kernel void k(global float4 *out, local float *tile, int at) {
    out[0] = *(local float4 *)(tile + at);
    out[1] = *(local float4 *)(tile + 4 * get_local_id(0));
}
