// From Armv8.2 on, halves are added as they are.
// target: aarch64-v8.2
// version: full narrow disjoint local=64,1,1
// output: asm
// check: fadd{{}}h, v
// not: fcvt
kernel void k(global half *y, global const half *x) { y[get_global_id(0)] += x[get_global_id(0)]; }
