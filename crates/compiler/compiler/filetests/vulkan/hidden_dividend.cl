// An old lavapipe knows that the id is zero once it has the group's size, and would take 0 / -1 for 0.
// passes: hide-operands
// target: vulkan lavapipe=22
// output: after hide-operands
// check: uitofp
// check: xor i32
// check: @__spirv_divide_f32
kernel void k(global float *x) { x[0] = native_divide((float)get_local_id(1), x[1]); }
