// Only the product of floats flushes.
// passes: keep-half-denormals
// target: sm_90
// options: -cl-denorms-are-zero
// output: asm
// check: mul.rn.f16
// check: mul.rn.ftz.f32
kernel void k(global half *p, global float *q) {
    p[0] *= p[1];
    q[0] *= q[1];
}
