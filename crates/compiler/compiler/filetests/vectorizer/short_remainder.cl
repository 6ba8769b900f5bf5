// The gangs at the edge run row by row, so only those of one row are stored under a mask.
// passes: short-remainder
// version: full narrow disjoint
// output: remarks
// check: 2 vectors wide, 4 rows along dimension 1
// output: after widen
// function: .group(
// count 2: call void @llvm.masked.store
kernel void k(global float *c, global const float *a, global const float *b, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < n; i++) sum += a[y * n + i] * b[i * n + x];
    c[y * n + x] = sum;
}
