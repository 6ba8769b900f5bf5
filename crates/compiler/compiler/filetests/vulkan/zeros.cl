// Lavapipe's own maximum of two zeros may be either.
// passes: order-zeros
// target: vulkan lavapipe=22
// output: after expand-intrinsics
// check: fcmp oeq
kernel void k(global float *x) { x[0] = fmax(x[1], x[2]); }
