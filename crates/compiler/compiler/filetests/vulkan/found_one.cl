// Lavapipe may find that the factor is one, and would then drop the product, which has to flush a denormal.
// passes: hide-operands
// target: vulkan-minimal lavapipe=26
// output: after hide-operands
// check: uitofp
// check: xor i32
// check: fmul float
kernel void k(global float *data, global uint *factor) { data[0] *= get_local_id(0) == 2 ? *factor : 1; }
