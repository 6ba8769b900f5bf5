// Of three loops that read atomically, a lock-free update and a draw from a counter end by themselves. Only the wait
// yields.
// passes: insert-yields
// version: narrow
// output: after insert-yields
// count 1: call void @__ferrocl_yield()
kernel void k(global int *product, global int *next, global int *flag, global int *out) {
    int old;
    do old = *(volatile global int *)product;
    while (atomic_cmpxchg(product, old, old * 3) != old);
    for (int job; (job = atomic_inc(next)) < 100;) out[job] = 1;
    while (atomic_add(flag, 0) == 0) {}
}
