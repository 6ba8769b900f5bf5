// Those that leave store before the others go on to the barrier. LLVM has put the first round's test before the loop.
// passes: finish-early-returns
// target: vulkan
// output: asm
// check: OpAtomicIAdd
// check: OpLoopMerge
// check: OpControlBarrier
// check: OpAtomicIAdd
kernel void k(global int *data, local int *sum) {
    for (int round = 0;; round++) {
        if (get_local_id(0) == round) {
            atomic_inc(sum);
            return;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        data[round] = *sum;
    }
}
