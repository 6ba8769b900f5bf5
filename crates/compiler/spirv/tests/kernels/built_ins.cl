// Built-in functions of each family. Each work-item writes up to 16 words.
kernel void math(global float *out) {
    uint i = get_global_id(0);
    float x = i % 100 * 0.25f - 7, whole;
    int exponent;
    out += 16 * i;
    out[0] = sin(x), out[1] = pow(fabs(x), 1.5f), out[2] = fract(x, &whole), out[3] = whole;
    out[4] = frexp(x, &exponent), out[5] = exponent, out[6] = clamp(x, -1.0f, 2.0f), out[7] = exp((double)x);
    vstore4(fmax((float4)(x, -x, 1, 2), 1.5f), 2, out);
    vstore_half_rtz(x / 3, 24, (global half *)out);
    out[13] = convert_float_rtp(i * 123456789), out[14] = convert_char_sat_rte(30 * x), out[15] = signbit(x);
}

kernel void integers(global uint *out) {
    int x = get_global_id(0) * 2654435761u;
    out += 16 * get_global_id(0);
    out[0] = mul_hi(x, -77), out[1] = mul_hi((uint)x, 77u), out[2] = abs_diff(x, 5), out[3] = rotate(x, 9);
    out[4] = clz(x), out[5] = popcount(x), out[6] = add_sat((char)x, (char)100), out[7] = upsample((short)x, (ushort)3);
    vstore4(shuffle((uint4)(1, 2, 3, 4), (uint4)x >> (uint4)(0, 2, 4, 6)), 2, out);
}

kernel void groups(global uint *out) {
    local uint total, tile[32];
    uint x = get_global_id(0);
    if (get_local_id(0) == 0)
        total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, x);
    tile[get_local_id(0)] = x * x;
    barrier(CLK_LOCAL_MEM_FENCE);
    out += 16 * x;
    out[0] = total, out[1] = tile[x * 5 % 32], out[2] = work_group_scan_inclusive_add(x);
    out[3] = sub_group_reduce_max(x), out[4] = sub_group_broadcast(x, 1), out[5] = get_sub_group_id();
    out[6] = get_num_groups(0) + get_local_size(0) + get_work_dim();
}

kernel void copies(global uint *out) {
    local uint tile[32];
    out += 16 * get_group_id(0) * get_local_size(0);
    out[16 * get_local_id(0)] = get_global_id(0) + 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    event_t event = async_work_group_strided_copy(tile, out, 32, 16, 0);
    wait_group_events(1, &event);
    out[16 * get_local_id(0) + 1] = tile[31 - get_local_id(0)];
}
