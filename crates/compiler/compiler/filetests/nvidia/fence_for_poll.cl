// A plain load waits for another group.
// target: sm_90
// output: asm
// check: fence.acq_rel.gpu
kernel void k(global int *data, global int *flag) {
    while (!*flag) mem_fence(CLK_GLOBAL_MEM_FENCE);
    flag[1] = *data;
}
