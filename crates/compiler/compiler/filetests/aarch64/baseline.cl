// The first level converts halves with an instruction, and has neither their arithmetic nor the newer atomics.
// target: aarch64
// version: full narrow disjoint local=64,1,1
// output: asm
// check: fcvtl
// check: ldxr
// not: fadd{{}}h, v
// not: ldadd
// not: __extendhfsf2
// not: __aarch64_
kernel void k(global half *y, global const half *x, global int *count) {
    y[get_global_id(0)] += x[get_global_id(0)];
    atomic_inc(count);
}
