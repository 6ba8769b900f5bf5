// Lavapipe would negate the condition as a number, and so give -0.
// passes: hide-operands
// target: vulkan lavapipe=22
// output: after hide-operands
// check: select i1
// not: select i1 {{}}float 0.000000e+00
kernel void k(global float *x, int n) { x[0] = n ? 0.0f : -1.0f; }
