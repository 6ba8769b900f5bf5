// The loop touches no global memory, so the store stays behind it.
// target: vulkan
// output: after finish-early-returns
// not: done
kernel void k(global int *out, local int *tile, int n) {
    int sum = 0;
    for (int i = get_local_id(0); i < n; i += get_local_size(0)) {
        tile[get_local_id(0)] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[0];
    }
    out[get_global_id(0)] = sum;
}
