// The driver must not cancel two conversions, since the first rounds.
// target: vulkan
// output: asm
// count 2: NoContraction
kernel void k(global uint *x) { x[0] = convert_uint_sat((float)x[1]); }
