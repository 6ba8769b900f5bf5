// A driver that takes a fence for a barrier gets none, and no order on an atomic, which it would turn into one.
// passes: replace-fences
// target: vulkan lavapipe=22
// output: after replace-fences
// check: store volatile
// check: atomicrmw xchg ptr addrspace(3)
// check: atomicrmw or {{}} monotonic
// output: asm
// not: OpMemoryBarrier
// not: MakePointer
kernel void k(global int *data, global atomic_int *flag) {
    data[0] = 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    data[1] = atomic_load_explicit(flag, memory_order_acquire);
}
