// LLVM sees a long function in pieces.
// passes: outline
// version: width=1
// output: optimizations
// check: outlining
#define EIGHT(x) x x x x x x x x
kernel void k(global int *p) { int v = *p; EIGHT(EIGHT(EIGHT(if (v & 1) p[v]++; v = p[v >> 1]; if (v & 2) p[v]--;))) }
