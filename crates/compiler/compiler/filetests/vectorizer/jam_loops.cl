// Sixteen sums run side by side, as two vectors.
// passes: jam-loops
// version: full narrow disjoint 1d width=1 arg3=512
// output: after jam-loops
// function: @kernel.k(
// count 17: @llvm.fma.f32
kernel void k(global const float *a, global const float *b, global float *c, int n) {
    int i = get_global_id(0);
    for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
        c[i * n + j] = sum;
    }
}
