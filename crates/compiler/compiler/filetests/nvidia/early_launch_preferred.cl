// The autotuner's variant of a grid-stride loop starts early.
// passes: dependent-launch
// target: sm_90
// version: full narrow disjoint early
// output: needs
// check: dependent_launch: true
kernel void k(global int *out, global const int *in, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = in[i];
}
