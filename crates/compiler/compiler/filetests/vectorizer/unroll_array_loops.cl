// With its loops unrolled, a small array becomes registers.
// passes: unroll-array-loops
// version: full narrow disjoint 1d
// output: optimizations
// check: unrolled-array-loops
// not: interleaved-arrays
kernel void k(global uint *out, global const uint *in) {
    uint a[7], i = get_global_id(0);
    for (int j = 0; j < 7; j++) a[j] = in[i + j];
    for (int j = 0; j < 7; j++)
        for (int l = j + 1; l < 7; l++)
            if (a[l] < a[j]) { uint lower = a[l]; a[l] = a[j]; a[j] = lower; }
    out[i] = a[3];
}
