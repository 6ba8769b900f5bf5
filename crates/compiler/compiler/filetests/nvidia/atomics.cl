// LLVM drops the order of a read-modify-write, so fences supply it.
// passes: order-atomics
// target: sm_90
// output: asm
// check: fence.sc.gpu
// check: atom{{}}add
// check: fence.acq_rel.gpu
kernel void k(global atomic_int *p, global int *out) { *out = atomic_fetch_add(p, 1); }
