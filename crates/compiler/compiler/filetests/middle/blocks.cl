// A block that is enqueued is known by the number of its kernel, so no function has its address taken.
// passes: number-blocks
// output: after number-blocks
// check: inttoptr (i64 2 to ptr addrspace(4))
// not: addrspacecast (ptr @__k_block_invoke
kernel void k(global int *p) {
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ *p = 1; });
}
