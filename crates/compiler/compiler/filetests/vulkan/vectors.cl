// A vector of eight is computed in scalars and moved in two accesses, and four neighbours are loaded as one.
// passes: scalarize combine-accesses
// target: vulkan
// version: full aligned disjoint
// output: after scalarize
// not: <8 x
// count 8: fmul float
// count 3: load <4 x float>
// count 2: store <4 x float>
kernel void k(global float8 *x, global const float *in) { x[0] = x[1] * (in[0] + in[1] + in[2] + in[3]); }
