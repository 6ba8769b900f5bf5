// A saturating conversion stays a vector.
// passes: lower-conversions
// version: full narrow
// output: asm
// check: vcvttps2dq
// not: vcvttss2si
kernel void k(global int *out, global const float *in) { out[get_global_id(0)] = in[get_global_id(0)]; }
