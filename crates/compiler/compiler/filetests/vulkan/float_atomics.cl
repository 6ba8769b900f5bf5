// A GPU that adds floats atomically needs no loop, in global or in local memory.
// target: vulkan
// output: asm
// count 2: OpAtomicFAddEXT
// not: OpLoopMerge
kernel void k(global atomic_float *sum, local atomic_float *part) {
    atomic_fetch_add_explicit(sum, atomic_fetch_sub_explicit(part, 1.0f, memory_order_relaxed), memory_order_relaxed);
}
