// A grid-stride loop has use for loads that pass its stores, so it starts early only if the autotuner asks.
// target: sm_90
// version: full narrow disjoint
// output: needs
// check: could_launch_early: true
kernel void k(global int *out, global const int *in, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = in[i];
}
