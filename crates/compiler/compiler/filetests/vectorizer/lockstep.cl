// A volatile store counts on lanes running in step, so the kernel gets the vector form alone, as its quick code does.
// passes: choose-lanes
// version: full narrow disjoint 1d local=4,1,1
// output: needs
// check: forms: Vector
kernel void k(volatile global double *out, global const double *in, global const int *starts) {
    int id = get_global_id(0);
    for (int i = starts[id]; i < starts[id + 1]; i++) out[i] = sqrt(in[i] * in[i] + 1) * (in[i] - 2);
}
