// A product is fused for good, no fast-math flag is left, and a division cannot trap.
// passes: settle-arithmetic
// options: -cl-fast-relaxed-math
// output: after inline
// function: @kernel.k(
// check: @llvm.fma.f32(
// check: select i1 {{}}, i32 1,
// check: udiv i32
// not: fast
kernel void k(global float *p, global uint *q) {
    float product = p[0] * p[1];
    p[0] = product + p[2];
    q[0] /= q[1];
}
