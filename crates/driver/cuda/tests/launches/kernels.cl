kernel void smooth(global uint *out, global const uint *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), at = y * width + x;
    if (x >= width || y >= height)
        return;
    uint above = y > 0 ? in[at - width] : 0, below = y < height - 1 ? in[at + width] : 0;
    out[at] = in[at] * 3 + above + below * 5;
}

kernel void sum_groups(global uint *sums, global const uint *in, local uint *scratch, int count) {
    local uint first;
    int at = get_global_id(0), own = get_local_id(0);
    scratch[own] = at < count ? in[at] : 0;
    if (own == 0)
        first = scratch[0];
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step)
            scratch[own] += scratch[own + step];
    }
    if (own == 0)
        sums[get_group_id(0)] = scratch[0] ^ first;
}

kernel void reverse_and_add(global uint *out, global const uint *in, uint addend) {
    size_t at = get_global_id(0);
    out[at] = in[get_global_size(0) - 1 - at] * 3 + addend;
}

kernel void number_groups(global uint *out) {
    out[get_global_linear_id()] = get_group_id(1) * 4 + get_local_size(1);
}

kernel void filter(global float4 *out, read_only image2d_t image) {
    const sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    int at = get_global_id(0);
    out[at] = read_imagef(image, linear, (float2)(0.25f * at, 1));
}

kernel void scramble(global uint *data, global const uint *unused, uint addend) {
    data[get_global_id(0)] ^= addend + get_local_size(0);
}
