// Each component becomes a scalar, and so one vector across the work-items.
// passes: scalarize-vectors
// version: narrow
// output: after scalarize-vectors
// count 4: fmul float
// not: fmul <4 x float>
kernel void k(global float4 *out, global const float4 *in) { out[get_global_id(0)] = in[get_global_id(0)] * 3; }
