// A built-in function takes the form that suits the target: here, AVX-512's instruction for scaling.
// passes: fold-constants
// target: x86-64-v4
// output: after inline
// check: @__ferrocl_each_scalef
// not: call {{}}@__ferrocl_has_
kernel void k(global float *p) { *p = exp2(*p); }
