// The rows of a gang share the loads of `b`, and hide the latency of the sum.
// passes: unroll-and-jam
// version: full narrow disjoint
// output: remarks
// check: rows along dimension 1
kernel void k(global float *c, global const float *a, global const float *b, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < n; i++) sum += a[y * n + i] * b[i * n + x];
    c[y * n + x] = sum;
}
