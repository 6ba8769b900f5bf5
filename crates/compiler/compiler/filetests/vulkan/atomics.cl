// Without the GPU's own sum of floats there is a loop, and a sequentially consistent load also writes.
// passes: expand-atomics
// target: vulkan-minimal
// output: after expand-atomics
// check: atomicrmw or {{}}, i32 0
// check: cmpxchg
// not: atomicrmw fadd
// output: asm
// check: OpAtomicOr
// check: OpLoopMerge
// check: OpAtomicCompareExchange
kernel void k(global atomic_float *sum, global atomic_int *count) {
    atomic_fetch_add_explicit(sum, (float)atomic_load(count), memory_order_relaxed);
}
