// The hardware takes the place of the polynomial, and a native function needs no scaling of denormals.
// passes: use-hardware-exp
// target: sm_90
// output: asm
// count 2: ex2.approx.ftz.f32
// count 1: div.approx.ftz.f32
kernel void k(global float2 *data) { data[0] = exp(data[1]) * native_recip(data[2].x); }
