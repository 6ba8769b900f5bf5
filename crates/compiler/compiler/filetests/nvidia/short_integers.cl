// Small integers are not added in pairs.
// passes: scalarize-short-integers
// target: sm_90
// output: asm
// not: s16x2
kernel void k(global short4 *p) { p[0] = p[1] + (short4)(1, 2, 3, 4); }
