// Sixteen sums become two loops of eight, which each load all of `b`.
// passes: split-sums
// version: full narrow disjoint 1d
// output: after split-sums
// function: @kernel.k(
// count 16: @llvm.fma.f32
// count 12: load float
kernel void k(global float *c, global const float *a, global const float *b, int n) {
    int x = get_global_id(0);
    float sum[4][4] = {0};
    for (int k = 0; k < n; k++)
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) sum[i][j] += a[i * n + k] * b[k * n + x + 64 * j];
    for (int i = 0; i < 16; i++) c[i * n + x] = sum[i / 4][i % 4];
}
