// Work-items become the lanes of vectors, and the ids become the loop over gangs.
// passes: widen choose-lanes
// version: narrow
// output: after widen
// function: .group(
// check: fmul <8 x float>
// not: @__ferrocl_id
kernel void k(global float *out, global const float *in) { out[get_global_id(0)] = in[get_global_id(0)] * 3; }
