// In the scalar form, vectors test the flags, and a loop over the set bits runs the other work-items.
// passes: compaction
// version: full narrow disjoint 1d
// output: after widen
// check: @llvm.cttz.i64
// output: optimizations
// check: compaction
kernel void k(global int *out, global const int *flags, global const int *next) {
    int i = get_global_id(0), at = i;
    if (flags[i] == 0) return;
    while (next[at] >= 0) at = next[at];
    out[i] = at;
}
