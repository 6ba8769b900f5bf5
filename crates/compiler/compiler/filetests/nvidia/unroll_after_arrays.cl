// The loop over `d` is short once its arrays are registers, and a row of the tile is then read four floats at a time.
// passes: unroll-after-arrays optimize
// target: sm_90
// version: full narrow disjoint local=16,16,1
// output: asm
// count 256: fma.rn.f32
kernel void k(global float *out, local const float *left, local const float *right) {
    int x = get_local_id(0), y = get_local_id(1);
    float sums[4][4] = {{0}};
    for (int d = 0; d < 16; d++) {
        float a[4], b[4];
        for (int i = 0; i < 4; i++) {
            a[i] = left[(y + 16 * i) * 16 + d];
            b[i] = right[d * 64 + x + 16 * i];
        }
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++)
                sums[i][j] += a[i] * b[j];
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            out[(y + 16 * i) * 64 + x + 16 * j] = sums[i][j];
}
