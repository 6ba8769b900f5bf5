// A constant whose lower half is zero fits into its instruction.
// passes: pool-constants
// target: sm_90
// output: asm
// count 1: ld.const
// check: 0d3FE0000000000000
kernel void k(global double *data) { data[0] = fma(data[1], 0.1, 0.5); }
