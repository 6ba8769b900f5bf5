// An old lavapipe gets this comparison wrong if it finds that the number was extended from 32 bits.
// passes: hide-operands
// target: vulkan lavapipe=22
// output: after hide-operands
// check: icmp slt i64
// not: icmp slt i64 {{}}, -7
kernel void k(global long *x) {
    if (x[1] < -7)
        x[0] = 1;
}
