// The last group to take a ticket reads what the others wrote.
// target: sm_90
// output: asm
// check: fence.acq_rel.gpu
kernel void k(global int *data, global int *flag) {
    data[get_group_id(0)] = 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(flag) == get_num_groups(0) - 1) *flag = data[0];
}
