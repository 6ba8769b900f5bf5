// The store that clears the sum must stay ahead of the loop, so no load is free to move.
// passes: clear-counters-first
// target: sm_80
// version: full narrow disjoint local=64,1,1
// output: asm
// not: ld.global.nc
kernel void k(global int *sum, global const int *in, int n) {
    if (get_global_id(0) == 0) *sum = 0;
    int part = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) part += in[i];
    atomic_add(sum, part);
}
