// The built-in functions of `float` do without `double` where there is none.
// target: vulkan-minimal
// output: asm
// not: Float64
// check: OpFMul
kernel void k(global float *x) { x[0] = sin(x[1]) + tgamma(x[2]) + lgamma(x[3]); }
