// Those that fail the test have work too.
// version: full narrow disjoint 1d
// output: optimizations
// not: clipping
kernel void k(global int *out, global int *all, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = 1;
    all[i] = 2;
}
