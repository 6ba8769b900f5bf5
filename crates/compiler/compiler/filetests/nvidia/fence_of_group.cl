// No work-item can learn what another group has done, so the fence need not reach that far.
// passes: mark-fences narrow-fences
// target: sm_90
// output: asm
// check: fence.acq_rel.cta
// not: fence.acq_rel.gpu
kernel void k(global int *sums, global const int *places, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
        atomic_add(sums + places[i], 1);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    }
}
