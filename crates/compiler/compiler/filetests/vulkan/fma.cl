// Where `Fma` may round twice, `fma` is computed in integers, and a product and a sum stay apart.
// passes: supply-arithmetic
// target: vulkan-minimal
// output: asm
// not: Fma
// check: OpIMul
kernel void k(global float *x) { x[0] = fma(x[1], x[2], x[3]) + x[4] * x[5]; }
