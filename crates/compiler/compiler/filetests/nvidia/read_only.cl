// A buffer that nothing writes is read through the non-coherent cache.
// passes: mark-unaliased
// target: sm_80
// version: full disjoint
// output: asm
// check: ld.global.nc
kernel void k(global int *out, global const int *in) { out[get_global_id(0)] = in[get_global_id(0)]; }
