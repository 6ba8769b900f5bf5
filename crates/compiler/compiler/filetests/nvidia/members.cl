// A buffer whose address comes inside a struct is read through the non-coherent cache too.
// passes: forward-members
// target: sm_80
// version: full disjoint
// output: asm
// check: ld.global.nc
typedef struct { global int *out; global const int *in; } Captured;
kernel void k(Captured all) { all.out[get_global_id(0)] = all.in[get_global_id(0)]; }
