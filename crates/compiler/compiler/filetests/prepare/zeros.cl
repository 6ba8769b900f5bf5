// The operands of a maximum that may tie keep their order. One with a constant that is not zero cannot tie.
// passes: settle-zeros
// output: after settle-zeros
// function: @kernel.k(
// check: fcmp uno
// count 1: @llvm.maxnum
kernel void k(global float *p) { p[0] = fmax(p[0], p[1]); p[2] = fmax(p[2], 1.0f); }
