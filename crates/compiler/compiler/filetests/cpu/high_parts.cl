// LLVM would shift the high half of a 16-bit product by 32 bits, and then drop the product and its store.
// passes: hide-high-parts
// version: full narrow disjoint local=64,1,1
// output: asm
// check: vpmul
kernel void k(global short *out, global const short *a, global const short *b) {
    int i = get_global_id(0);
    out[i] = (long)a[i] * b[i] >> 48;
}
