// The work on which `ferrocl check` is timed, for tests/inputs/launcher.c.

// launch stencil 512x512 16x16 b1048576 r1048576 i512
kernel void stencil(global float *out, global const float *in, int side) {
    int x = get_global_id(0), y = get_global_id(1), at = y * side + x;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
        out[at] = 0.25f * (in[at - 1] + in[at + 1] + in[at - side] + in[at + side]);
}

// launch product 96x96 16x16 b262144 r262144 r262144 i96
kernel void product(global float *c, global const float *a, global const float *b, int side) {
    local float rows[16][16], columns[16][16];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int first = 0; first < side; first += 16) {
        rows[y][x] = a[row * side + first + x];
        columns[y][x] = b[(first + y) * side + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            sum += rows[y][k] * columns[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * side + column] = sum;
}

// launch total 65536 256 b4 r4194304 l1024
kernel void total(global int *out, global const int *in, local int *sums) {
    int own = get_local_id(0);
    sums[own] = in[get_global_id(0)];
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step)
            sums[own] += sums[own + step];
    }
    if (own == 0)
        atomic_add(out, sums[0]);
}
