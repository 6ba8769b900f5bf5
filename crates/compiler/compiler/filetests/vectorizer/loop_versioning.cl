// A grid-stride loop has a copy without masks.
// passes: loop-versioning
// version: full narrow disjoint 1d width=8
// output: optimizations
// check: loop-versioning
// output: after widen
// function: .group(
// check: = load <8 x float>, ptr addrspace(1)
kernel void k(global float *out, global const float *in, int n) {
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
    out[get_global_id(0)] = sum;
}
