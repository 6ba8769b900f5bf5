// Neighbours in memory are neighbours along dimension 1, so the lanes run that way, in tall blocks.
// passes: choose-lanes cache-blocking
// version: full narrow disjoint
// output: remarks
// check: 8 lanes along dimension 1
// output: needs
// check: free_tiling
// check: 1024,
kernel void k(global float *out, global const float *in, int height) {
    int at = get_global_id(0) * height + get_global_id(1);
    out[at] = in[at] + 1;
}
