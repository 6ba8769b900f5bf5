// Lavapipe would take it for a barrier of the work-group, which the other subgroups do not reach.
// passes: fence-sub-groups
// target: vulkan lavapipe=26
// options: -cl-std=CL3.0
// output: asm
// check: OpMemoryBarrier
// not: OpControlBarrier
kernel void k(global int *data) {
    if (get_sub_group_id() == 1) {
        data[get_local_id(0)] = 1;
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
        data[get_local_id(0) ^ 1]++;
    }
}
