// A loop that waits for another work-item yields, and so gets a region of its own.
// passes: insert-yields
// version: narrow
// output: after insert-yields
// check: and i32 {{}}, 255
// check: call void @__ferrocl_yield()
// output: optimizations
// check: barrier-regions
kernel void k(global int *lock, global int *sum) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    *sum += 1;
    atomic_xchg(lock, 0);
}
