// The mode is there ahead of the first pass that optimizes.
// options: -cl-denorms-are-zero
// output: after settle-arithmetic
// check: "denormal-fp-math"="dynamic,dynamic"
kernel void k(global double *p, int one) { p[0] = 1e-310 * one; }
