// Each order of the source reaches the processor, which keeps none by itself.
// target: aarch64-v8.2
// version: full local=1,1,1
// output: asm
// check: ldar
// check: dmb{{}}ish
// check: swpal
// check: stlr
kernel void k(global atomic_int *flags, global int *lock) {
    int seen = atomic_load_explicit(flags, memory_order_acquire, memory_scope_device);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    seen += atomic_xchg(lock, 1);
    atomic_store_explicit(flags + 1, seen, memory_order_release, memory_scope_device);
}
