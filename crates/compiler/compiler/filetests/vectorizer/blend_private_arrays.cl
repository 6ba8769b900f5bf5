// Masked stores are slow on this target, so a gang blends into the whole row of its array.
// passes: blend-private-arrays
// version: narrow
// output: after widen
// function: .group(
// count 1: @llvm.masked.store
kernel void k(global int *out, int n, int pick) {
    int a[100], i = get_global_id(0);
    for (int j = 0; j < n + i % 5; j++) a[j] = i ^ j;
    out[i] = a[pick];
}
