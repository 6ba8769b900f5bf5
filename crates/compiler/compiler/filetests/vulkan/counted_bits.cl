// NVIDIA's driver would count the bits of the sign that its load extends.
// passes: avoid-nvidia-faults
// target: vulkan nvidia
// output: after avoid-nvidia-faults
// check: @llvm.ctpop.i32
// check: icmp ule i32
kernel void k(global ushort *x) { x[0] = popcount(x[1]); }
