// With disjoint buffers, a store through one pointer does not change what another reads.
// passes: find-unaliased optimize-item
// version: full disjoint
// output: after optimize-item
// function: @kernel.k(
// count 1: = load
kernel void k(global int *p, global const int *q) { p[0] = *q + 1; p[1] = *q; }
