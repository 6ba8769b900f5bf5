// A gang is NEON vectors, and a product with its sum is one instruction.
// passes: vectorize
// target: aarch64
// version: full narrow disjoint local=64,1,1
// output: asm
// check: fmla{{}}.4s
// not: fmul
kernel void k(global float *y, global const float *x, float a) { size_t i = get_global_id(0); y[i] += a * x[i]; }
