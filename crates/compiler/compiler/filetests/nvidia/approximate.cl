// OpenCL allows the error of the hardware's division and logarithm.
// passes: approximate-calls approximate-intrinsics
// target: sm_90
// output: after renumber-spaces
// check: @llvm.nvvm.div.full(
// check: @llvm.nvvm.lg2.approx.ftz.f(
kernel void k(global float *p) { p[0] = p[1] / p[2] + native_log2(p[3]); }
