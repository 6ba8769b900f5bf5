// Quick code for groups of one is scalar, even where tiles could be wider.
// version: narrow local=1,1,1
// output: remarks
// check: a group has one work-item
kernel void k(global float *rows, int n) {
    for (int i = 1; i < n; i++)
        rows[get_global_id(0) * n + i] += rows[get_global_id(0) * n + i - 1];
}
