kernel void scale(global float *out, global const float *in, global const int *order, int count) {
    int i = get_global_id(0);
    if (i < count)
        out[i] = 2 * in[order[i]];
}

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void reverse(global float *data, constant float *weights) {
    local float tile[64];
    int i = get_global_id(0), own = get_local_id(0);
    float value = data[i];
    tile[own] = value * weights[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    while (value > 1)
        value /= 3;
    data[i] = tile[63 - own] + value;
}
