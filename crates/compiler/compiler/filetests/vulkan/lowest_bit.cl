// Beside a division of 64 bits, NVIDIA's driver takes a lowest bit that is scaled for one that is set.
// passes: hide-operands
// target: vulkan
// output: after hide-operands
// check: and i64
// not: and i64 {{}}, 1
kernel void k(global int (*x)[3], long n, long m) { x[n % m][0] = x[n & 1][0]; }
