// In groups of one, LLVM vectorizes the kernel's own loop.
// passes: vectorize-loops
// version: full disjoint local=1,1,1
// output: after vectorize-loops
// check: add <8 x i32>
kernel void k(global int *out, global const int *in, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += in[get_group_id(0) * n + i];
    out[get_group_id(0)] = sum;
}
