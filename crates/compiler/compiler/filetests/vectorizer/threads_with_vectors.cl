// A kernel that is tiled by hand keeps its own vectors.
// passes: keep-threads-scalar
// version: full narrow disjoint 1d local=1,1,1
// output: remarks
// check: its own vectors fill the registers
kernel void k(global float *out, global const float *in, int n) {
    float16 sum = 0;
    for (int i = 0; i < n; i++) sum += in[i * n + get_global_id(0)] * vload16(i, in);
    vstore16(sum, get_global_id(0), out);
}
