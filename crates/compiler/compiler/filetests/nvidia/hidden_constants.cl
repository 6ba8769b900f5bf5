// The assembler must not see that an approximation's operand is constant, or it would work it out exactly.
// passes: hide-constants
// target: sm_90
// version: full arg1=3
// output: asm
// check: xor.b32
// check: lg2.approx
kernel void k(global float *p, int n) { *p = native_log2((float)n); }
