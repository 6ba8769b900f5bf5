// A division of 64 bits is made of estimates, unless the driver is good at it for a constant.
// passes: expand-divisions
// target: vulkan
// output: after expand-divisions
// not: udiv i64
// count 4: fptoui float
// count 1: srem i64
kernel void k(global ulong *x, ulong divisor, long other) {
    x[0] /= divisor;
    x[1] = other % 6;
}
