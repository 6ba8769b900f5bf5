// The inner loop reads what the iteration before has stored.
// version: full narrow disjoint 1d width=1 arg2=512
// output: optimizations
// not: jammed-loops
kernel void k(global const float *a, global float *x, int n) {
    for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[k * n + j] * x[k];
        x[j] = sum;
    }
}
