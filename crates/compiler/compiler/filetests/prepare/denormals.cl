// The product with a specialized one is folded, and its flush stays. The sum flushes by itself.
// passes: flush-denormals finish-denormals
// options: -cl-denorms-are-zero
// version: full width=1 arg1=1
// output: after finish-denormals
// count 1: call float @llvm.arithmetic.fence.f32(float 1.0
// not: call {{}}@llvm.canonicalize
kernel void k(global float *p, int one) {
    int i = 4 * get_global_id(0);
    p[i] *= one;
    p[i + 1] = p[i + 2] + p[i + 3];
}
