// The inner loop may not run at all. Jammed iterations test that once, and share the load of `a`.
// passes: jam-loops
// version: full narrow disjoint 1d
// output: optimizations
// check: jammed-loops
kernel void k(global const float *a, global const float *b, global float *c, int columns, int depth) {
    int x = get_global_id(0), n = get_global_size(0);
    for (int j = 0; j < columns; j++) {
        float sum = 0;
        for (int k = 0; k < depth; k++) sum += a[k * n + x] * b[k * columns + j];
        c[j * n + x] = sum;
    }
}
