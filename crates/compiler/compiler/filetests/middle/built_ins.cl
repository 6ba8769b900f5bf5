// A vector function that works by components calls the scalar one, and both are linked.
// passes: link-built-ins
// output: after link-built-ins
// function: @_Z4cbrtDv2_f(
// count 2: @_Z4cbrtf(
kernel void k(global float2 *p) { *p = cbrt(*p); }
