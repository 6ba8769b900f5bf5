// NVIDIA's driver would drop the upper bits of the index, since the product loses them, and then the product too.
// passes: avoid-nvidia-faults
// target: vulkan nvidia
// output: after avoid-nvidia-faults
// check: icmp ule
// check: getelementptr
kernel void k(global uint4 *x, int n) {
    uint4 rows[5] = {x[0], x[1], x[2], x[3], x[4]};
    x[0] = rows[n - 5];
}
