// The shared passes do on a GPU what they do on a CPU.
// passes: settle-arithmetic flush-denormals fix-arguments fold-constants inline finish-denormals
// target: sm_90
// options: -cl-denorms-are-zero
// version: full arg1=1
// output: asm
// not: .func
// not: ld.param.b32{{}}[cl_k_param_1]
// check: mov.b32{{}}0f3F800000
// check: mul.rn.ftz.f32
// output: after inline
// check: @llvm.fma.f32
__attribute__((noinline)) float mad3(global float *p) { return p[1] * p[2] + p[3]; }
kernel void k(global float *p, int one) { p[0] *= one; p[1] = mad3(p); }
