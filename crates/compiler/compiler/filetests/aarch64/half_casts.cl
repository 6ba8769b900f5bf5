// Two bytes become a `half` only behind a fence, since the code generator would crash on the plain cast.
// passes: fence-half-casts
// target: aarch64
// version: full local=1,1,1
// output: after finish-denormals
// check: @llvm.arithmetic.fence.f32(
// check: bitcast i16 {{}} to half
kernel void k(global half *out, global const char2 *in) { *out = as_half(in[0] + in[1]) * out[1]; }
