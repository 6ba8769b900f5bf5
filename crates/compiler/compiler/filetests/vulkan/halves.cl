// A GPU without `half` converts it in integers.
// passes: widen-halves
// target: vulkan-minimal
// output: after widen-halves
// check: @__vulkan_from_half
// check: @__vulkan_to_half
// output: asm
// not: Float16
// not: OpFConvert
kernel void k(global half *x) { vstore_half(vload_half(1, x) * 3, 0, x); }
