// Each step of the reduction runs only the gangs below its stride.
// passes: clip-gang-loops
// version: full narrow disjoint 1d local=256,1,1
// output: optimizations
// check: clipping
kernel void k(global float *out, local float *sums, uint first) {
    uint lid = get_local_id(0);
    sums[lid] = out[get_global_id(0)];
    for (uint stride = first; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < stride) sums[lid] += sums[lid + stride];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = sums[0];
}
