// An old lavapipe finds the zero of the first round by itself, and would drop the sum that turns -0 into 0.
// passes: hide-operands
// target: vulkan lavapipe=22
// output: after hide-operands
// check: phi float
// check: xor i32
// check: fadd float
kernel void k(global float *x, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i];
    x[0] = sum;
}
