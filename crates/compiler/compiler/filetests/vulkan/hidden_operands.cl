// Adding zero turns -0 into 0, and a fused product of constants does not round. So the driver must see neither.
// passes: hide-operands
// target: vulkan
// output: after hide-operands
// check: fadd float
// not: fadd {{}}0.000000e+00
// count 1: @llvm.fma.f32(float {{}}, float %{{}}, float %
kernel void k(global float *x) {
    x[0] = x[1] + 0.0f;
    x[2] = fma(5.0f, 0.1f, x[3]);
}
