// A pointer that may lead to three spaces is tested for two.
// passes: split-generic-accesses
// target: vulkan
// output: after split-generic-accesses
// count 2: lshr i64 {{}}, 62
// count 3: store i32 12345
kernel void k(global int *out, local int *shared, int which) {
    int own[8] = {};
    int *p = which == 0 ? (int *)out : which == 1 ? (int *)shared : (int *)own;
    p[out[1]] = 12345;
    out[0] = own[out[2]];
}
