// Only the divergent branch is if-converted. The uniform one inside it stays a branch.
// passes: choose-lanes
// version: narrow
// options: -cl-std=CL3.0 -gline-tables-only
// output: text plan
// check: divergent branch
// check: uniform branch
// count 1: divergent branch
// output: remarks
// count 1: both sides run under masks
kernel void k(global int *a, global float *b, global const int *in, int mode) {
    int i = get_global_id(0);
    if (in[i] > 0) {
        if (mode) a[i] = 1;
        else b[2 * i] = in[i + 1];
    }
}
