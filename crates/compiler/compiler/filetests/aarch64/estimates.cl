// A reciprocal root needs no refining.
// passes: expand-estimates
// target: aarch64
// version: full narrow local=64,1,1
// output: asm
// check: fsqrt{{}}.4s
// check: fdiv{{}}.4s
// not: rsqrt_estimate
kernel void k(global float *p) { p[get_global_id(0)] = rsqrt(p[get_global_id(0)]); }
