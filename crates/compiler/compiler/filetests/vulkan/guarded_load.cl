// Newer versions of lavapipe would follow the null pointer, unless its address seemed to differ between the lanes.
// passes: diverge-loads
// target: vulkan lavapipe=26
// output: asm
// check: OpBitReverse
// check: OpLoad {{}} Aligned
kernel void k(global int *out, global int *optional) { out[get_global_id(0)] = optional ? *optional : 1; }
