// Each work-item walks a row of its own, and takes four iterations' elements with one load.
// passes: unroll-row-loops
// version: full narrow disjoint 1d width=8
// output: text plan
// check: load of 4 x 4 bytes, scattered
kernel void k(global float *out, global const float *in, int n) {
    int i = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < n; j++) sum += in[i * 1000 + j];
    out[i] = sum;
}
