// Each work-item is a thread with a run of its own. No vector form is made.
// passes: keep-threads-scalar
// version: full narrow disjoint 1d local=1,1,1
// output: needs
// check: forms: Scalar
kernel void k(global double *out, global const double *in, global const int *starts) {
    int id = get_global_id(0);
    for (int i = starts[id]; i < starts[id + 1]; i++) out[i] = sqrt(in[i] * in[i] + 1) * (in[i] - 2);
}
