// Quick code for a long kernel with a loop of its own is scalar.
// version: narrow
// output: remarks
// check: a long kernel with loops is made quickly
#define FOUR(F, i) F(i) F(i + 1) F(i + 2) F(i + 3)
#define ADD(i) row[i] += row[i + n] * row[i + 2 * n];
kernel void k(global float *rows, int n) {
    for (int j = 0; j < n; j++) {
        global float *row = rows + get_global_id(0) * n + j;
        FOUR(ADD, 0) FOUR(ADD, 4) FOUR(ADD, 8) FOUR(ADD, 12) FOUR(ADD, 16) FOUR(ADD, 20)
    }
}
