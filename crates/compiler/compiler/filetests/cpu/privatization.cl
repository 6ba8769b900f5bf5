// Each thread may count in a copy of a buffer that is only added to.
// passes: privatize-counters
// version: full disjoint
// output: optimizations
// check: private-counters
kernel void k(global int *bins, global const int *in) { atomic_inc(bins + in[get_global_id(0)]); }
