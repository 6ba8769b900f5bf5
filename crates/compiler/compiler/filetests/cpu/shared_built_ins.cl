// Quick code keeps one body for the calls of a long function, and inlines one that is called once.
// passes: share-built-ins inline-built-ins
// output: after inline-built-ins
// function: @kernel.k(
// count 2: @_Z3erff(
// not: @_Z4cbrtf(
kernel void k(global float *p) { p[0] = erf(p[1]) + erf(p[2]) + cbrt(p[3]); }
