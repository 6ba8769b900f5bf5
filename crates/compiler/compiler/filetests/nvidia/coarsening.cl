// A thread does four work-items, which share the load that they have in common.
// passes: coarsen
// target: sm_90
// version: full narrow disjoint 1d local=128,1,1 width=4
// output: after optimize
// not: @__launch_copy()
// output: optimizations
// check: thread-coarsening
kernel void k(global float *out, global const float *factor) { out[get_global_id(0)] *= *factor; }
