// Where only `Fma` flushes denormals, it does the sums and products, and stands before each comparison.
// passes: flush-by-fma
// target: vulkan-flushing-fma
// output: asm
// not: OpFAdd
// not: OpFSub
// not: OpFMul
// count 4: Fma
// check: OpFOrdEqual
kernel void k(global float *x, global int *out) {
    float a = x[0], b = x[1], c = x[2];
    x[3] = a + b;
    x[4] = a - c;
    x[5] = b * c;
    *out = a == 2.0f;
}
