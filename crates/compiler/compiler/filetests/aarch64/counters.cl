// With no fence in the kernel, a count orders nothing.
// target: aarch64-v8.2
// version: full local=1,1,1
// output: asm
// check: ldadd
// not: ldadda
// not: dmb
kernel void k(global int *places, global int *count) { places[get_global_id(0)] = atomic_inc(count); }
