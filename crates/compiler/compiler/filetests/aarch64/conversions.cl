// The instruction saturates by itself, so nothing is compared.
// target: aarch64
// version: full narrow disjoint local=64,1,1
// output: asm
// check: fcvtzs{{}}.4s
// not: fcm
kernel void k(global int *out, global const float *in) { out[get_global_id(0)] = in[get_global_id(0)]; }
