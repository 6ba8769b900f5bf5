// A trap sets a flag, since the instruction would end the CUDA context.
// passes: flag-traps
// target: sm_90
// output: asm
// not: trap;
// output: needs
// check: may_trap: true
kernel void k(global int *p) { if (*p) __builtin_trap(); }
