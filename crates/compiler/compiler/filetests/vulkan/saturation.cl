// NVIDIA's driver recognizes a saturating sum of 64 bits by its bound, and then leaves the upper word unset.
// passes: avoid-nvidia-faults
// target: vulkan nvidia
// output: after avoid-nvidia-faults
// count 2: select i1
// not: select i1 {{}}, i64 0,
// not: select i1 {{}}, i64 -1,
kernel void k(global ulong *x) {
    x[0] = sub_sat(x[1], x[2]);
    x[3] = add_sat(x[4], x[5]);
}
