// The result of a compare-and-swap is a struct, and the optimizer has a phi take it whole.
// passes: scalarize
// target: vulkan
// output: after combine-accesses
// check: phi { i32, i1 }
// output: asm
// check: OpAtomicCompareExchange
kernel void k(global atomic_int *p, global int *out, int n) {
    int old = 0;
    bool won = n ? atomic_compare_exchange_strong(p, &old, 1)
                 : atomic_compare_exchange_strong_explicit(p, &old, 2, memory_order_relaxed, memory_order_relaxed);
    *out = won ? 7 : old;
}
