// A flag leads to the sum, so SPIR-V has a path on which its phi is never set. NVIDIA's driver needs a value there.
// passes: zero-variables
// target: vulkan nvidia
// output: asm
// check: OpConstantNull
// count 3: OpVariable {{}} Function %
kernel void k(global int *data) {
    int x = 1, result = 0;
    if (data[0]) {
        if (data[1])
            goto end;
    } else {
        x = atomic_inc(data + 2);
    }
    result = x + atomic_inc(data + 3);
end:
    data[4] = result;
}
