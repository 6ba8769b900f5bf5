// A specialized argument decides a branch.
// passes: fix-arguments
// version: arg1=5
// output: after fix-arguments
// function: @kernel.k(
// check: store i32 35,
// not: br i1
kernel void k(global int *p, int n) { if (n > 3) *p = n * 7; }
