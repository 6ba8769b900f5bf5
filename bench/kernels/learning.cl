kernel void softmax(global float *out, global const float *in, int columns)
{
    local float shared[128];
    int lid = get_local_id(0), size = get_local_size(0);
    in += get_group_id(0) * columns;
    out += get_group_id(0) * columns;
    float most = -INFINITY, sum = 0;
    for (int i = lid; i < columns; i += size)
        most = fmax(most, in[i]);
    shared[lid] = most;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = size / 2; step > 0; step >>= 1) {
        if (lid < step)
            shared[lid] = fmax(shared[lid], shared[lid + step]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    most = shared[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = lid; i < columns; i += size)
        sum += out[i] = exp(in[i] - most);
    shared[lid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = size / 2; step > 0; step >>= 1) {
        if (lid < step)
            shared[lid] += shared[lid + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = lid; i < columns; i += size)
        out[i] /= shared[0];
}

kernel void normalize_rows(global float *out, global const float *in, int rows, int columns)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float mean = 0, variance = 0;
    for (int i = 0; i < columns; i++)
        mean += in[row * columns + i];
    mean /= columns;
    for (int i = 0; i < columns; i++)
        variance += (in[row * columns + i] - mean) * (in[row * columns + i] - mean);
    float scale = rsqrt(variance / columns + 1e-5f);
    for (int i = 0; i < columns; i++)
        out[row * columns + i] = (in[row * columns + i] - mean) * scale;
}

kernel void convolve_layer(global float *out, global const float *in, global const float *weights, int side,
                           int inputs, int outputs)
{
    int index = get_global_id(0);
    if (index >= side * side * outputs)
        return;
    int x = index % side, y = index / side % side, filter = index / (side * side);
    float sum = 0;
    for (int channel = 0; channel < inputs; channel++)
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++) {
                int sx = x + dx - 1, sy = y + dy - 1;
                if (sx >= 0 && sx < side && sy >= 0 && sy < side)
                    sum += in[(channel * side + sy) * side + sx] * weights[((filter * inputs + channel) * 3 + dy) * 3 + dx];
            }
    out[index] = fmax(sum, 0.0f);
}

kernel void max_pool(global float *out, global const float *in, int width)
{
    int x = get_global_id(0), y = get_global_id(1);
    global const float *p = in + 2 * y * 2 * width + 2 * x;
    out[y * width + x] = fmax(fmax(p[0], p[1]), fmax(p[2 * width], p[2 * width + 1]));
}
