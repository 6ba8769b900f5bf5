// NVIDIA's driver would call a subroutine for each of these, and for that of `float` only under the rounding mode.
// passes: supply-arithmetic
// target: vulkan nvidia
// output: asm
// not: RoundingModeRTE 32
// check: RoundingModeRTE 64
// output: after supply-arithmetic
// not: fdiv
// not: @llvm.sqrt.f64(double %
// not: call double @__spirv_
kernel void k(global double *x, global float *y) {
    x[0] = x[1] / sqrt(x[2]);
    y[0] /= y[1];
}
