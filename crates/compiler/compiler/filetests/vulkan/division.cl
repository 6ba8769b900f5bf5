// A division that must be correctly rounded starts from the GPU's estimate, and a double's from two steps of Newton's.
// passes: supply-arithmetic
// target: vulkan
// output: after supply-arithmetic
// not: fdiv
// check: call {{}}float @__spirv_divide_f32
// check: @llvm.fma.f64
// count 1: define
kernel void k(global double *x) { x[0] = x[1] / x[2]; }
