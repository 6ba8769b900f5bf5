// PTX's conversion saturates by itself.
// passes: use-saturating-conversions
// target: sm_90
// output: asm
// check: cvt.rzi.s32.f32
// not: setp.nan
kernel void k(global int *out, global const float *in) { *out = *in; }
