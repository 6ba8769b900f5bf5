// The sign of the product reaches the result, so the high half of a 16-bit multiplication will not do.
// passes: hide-high-parts
// version: full narrow disjoint local=64,1,1
// output: asm
// not: vpmulhw
kernel void k(global short *out, global const short *a, global const short *b) {
    int i = get_global_id(0);
    out[i] = (long)a[i] * b[i] >> 20;
}
