// A GPU that cannot store a byte swaps its word.
// passes: widen-narrow-accesses
// target: vulkan-minimal
// output: asm
// not: 8BitAccess
// check: OpAtomicCompareExchange
kernel void k(global char *x) { x[get_global_id(0)] = 1; }
