// NVIDIA's driver would convert straight to 32 bits, and give all ones for 2^32, whose lower word is zero.
// passes: avoid-nvidia-faults
// target: vulkan nvidia
// output: after avoid-nvidia-faults
// check: fptoui float {{}} to i64
// check: icmp ule i64
// check: trunc i64
kernel void k(global uint *out, global float *in) { *out = (uint)(ulong)*in; }
