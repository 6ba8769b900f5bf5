// The size of equal groups does not tell which of them a work-item is in.
// passes: free-tiling
// version: local=16,1,1
// output: optimizations
// check: free-tiling
kernel void k(global int *p) { p[get_global_id(0)] = get_local_size(0) * get_num_groups(0); }
