// All work-items pass the same barriers, so the kernel may have all of the local memory.
// target: vulkan lavapipe=26
// output: after await-group
// not: @finished
kernel void k(global int *data, global int *more) {
    local int tile[8192];
    for (int round = 0; round < data[get_group_id(0)]; round++) {
        for (int i = get_local_id(0); i < 8192; i += get_local_size(0))
            if (more[i])
                tile[i] = more[i + round];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tile[0] < 0)
            return;
        if (get_local_id(0) == 0)
            more[round] = tile[round];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
