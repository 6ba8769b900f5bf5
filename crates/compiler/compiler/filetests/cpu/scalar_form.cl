// Only the data can tell whether rows of different lengths gain from vectors, so there are two forms.
// passes: add-scalar-form
// version: full narrow 1d
// output: needs
// check: Both
kernel void k(global float *out, global const int *starts, global const int *columns, global const float *x) {
    int row = get_global_id(0);
    float sum = 0;
    for (int i = starts[row]; i < starts[row + 1]; i++) sum += x[columns[i]];
    out[row] = sum;
}
