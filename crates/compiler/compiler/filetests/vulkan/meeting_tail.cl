// If the barrier is not reached, all lanes meet at the sum. So it gets no copy.
// target: vulkan
// output: after finish-early-returns
// not: done
kernel void k(global int *data) {
    if (get_local_id(0) < 5 && data[0]) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        data[1]++;
    }
    data[get_global_id(0)] = sub_group_reduce_add(data[2]);
}
