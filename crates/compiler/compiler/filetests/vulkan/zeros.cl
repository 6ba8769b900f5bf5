// Adding zero turns -0 into 0, so the driver must not see that it is zero.
// passes: hide-zeros
// target: vulkan
// output: after hide-zeros
// check: fadd float
// not: fadd {{}}0.000000e+00
kernel void k(global float *x) { x[0] = x[1] + 0.0f; }
