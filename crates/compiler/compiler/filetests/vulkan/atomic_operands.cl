// For older versions of lavapipe, the bits of a float pass through a sum on their way to an atomic.
// passes: launder-atomic-operands
// target: vulkan lavapipe=22
// output: asm
// check: OpFMul
// check: OpBitReverse
// check: OpAtomicExchange
kernel void k(global float *x, float y) { atomic_xchg(x, y * y); }
