// A hash may wrap round, and an index may not.
// passes: allow-overflow trust-indices
// output: after trust-indices
// function: @kernel.k(
// check: mul i32 {{}}, 1103515245
// check: mul nsw i32 {{}}, 12,
kernel void k(global int *p, int seed, int row) { p[row * 12] = seed * 1103515245; }
