// A private array moves to the arena, with the same element of neighbouring work-items side by side.
// passes: lay-out-arrays interleave-arrays
// version: narrow
// output: after insert-yields
// not: alloca
// output: text plan
// check: store of 1 x 4 bytes, strided by 1
// not: scattered
kernel void k(global int *out, global const int *in, int n, int pick) {
    int a[100];
    for (int j = 0; j < n; j++) a[j] = in[get_global_id(0) + j];
    out[get_global_id(0)] = a[pick];
}
