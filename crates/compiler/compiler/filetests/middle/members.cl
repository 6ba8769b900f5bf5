// Pointers inside a struct get the facts of buffers, and an integer there may become a constant.
// passes: forward-members
// version: full disjoint arg3=77
// output: after optimize-item
// function: @kernel.k(
// count 1: = load
// check: 77
typedef struct { global int *p; struct { int by; global const int *q; } inner; } Captured;
kernel void k(Captured all) { all.p[0] = *all.inner.q + all.inner.by; all.p[1] = *all.inner.q; }
