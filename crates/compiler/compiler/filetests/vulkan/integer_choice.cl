// These are the bits of 0.0f and -1.0f, and an old lavapipe would give those of -0.0f.
// passes: hide-choices
// target: vulkan lavapipe=22
// output: after hide-choices
// check: xor i32 -1082130432
// check: select
kernel void k(global uint *x, int n) { x[0] = n ? 0 : 0xbf800000; }
