// Rounding towards zero compares the nearest `half` with the number, so the driver must not take them for equal.
// passes: hide-operands
// target: vulkan
// output: after hide-operands
// check: fptrunc float
// check: xor i16
// check: fpext half
kernel void k(global half *out, global float *in) { vstore_half_rtz(*in, 0, out); }
