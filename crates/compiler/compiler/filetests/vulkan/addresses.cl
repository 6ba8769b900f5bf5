// Neighbours share one address, and differ by a constant.
// passes: flatten-addresses
// target: vulkan
// version: full narrow 1d local=64,1,1
// output: after flatten-addresses
// check: getelementptr i8, ptr addrspace(1) {{}}, i64 -4000
// check: getelementptr i8, ptr addrspace(1) {{}}, i64 4000
// count 1: sext i32
// not: getelementptr {{}}float
kernel void k(global float *out, global const float *in, global const int *at) {
    int i = *at;
    *out = in[i - 1000] + in[i + 1000];
}
