// Tables go to a block of memory, in which a pointer to another is relocated.
// passes: place-constants
// target: vulkan
// output: after place-constants
// not: addrspace(1) constant
// output: needs
// check: 77,
// check: relocations: [
// count 0: relocations: []
constant char first[] = {77, 1, 2, 3}, second[] = {4, 5, 6, 7};
constant char *constant both[] = {first, second};

kernel void k(global int *out) { *out = both[out[1]][out[2]]; }
