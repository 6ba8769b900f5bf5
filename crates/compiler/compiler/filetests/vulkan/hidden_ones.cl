// A product with one flushes a denormal, also in a vector, so the driver must not see that it is one.
// passes: hide-operands
// target: vulkan-minimal
// output: after hide-operands
// check: xor <2 x i32>
// check: fmul <2 x float>
kernel void k(global float2 *x) { x[0] = x[1] * 1.0f; }
