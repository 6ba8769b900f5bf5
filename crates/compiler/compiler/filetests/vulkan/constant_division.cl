// NVIDIA's driver takes the results of two such divisions for equal.
// passes: expand-divisions
// target: vulkan nvidia
// output: after expand-divisions
// not: sdiv i64
kernel void k(global int *x, long n) { x[0] = x[n / 6] + x[(n + 1) / 6]; }
