// Groups of one work-item that take a lock must not become lanes of one subgroup.
// passes: keep-waiting-groups
// target: vulkan
// output: needs
// check: free_tiling: false
kernel void k(volatile global int *lock, global int *sum) {
    while (atomic_xchg(lock, 1)) {}
    ++*sum;
    atomic_xchg(lock, 0);
}
