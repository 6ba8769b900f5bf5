// But not a loop with an index that wraps round, whose test LLVM can lose.
// passes: keep-wrapping-loops-scalar
// version: full disjoint local=1,1,1
// output: after vectorize-loops
// not: <8 x i32>
kernel void k(global uint *out, global const uint *in, uint n) {
    uint sum = 0;
    for (uint i = 0; i < n; i++) sum += in[(i + 3) % 64] + in[i + get_group_id(0)];
    out[get_group_id(0)] = sum;
}
