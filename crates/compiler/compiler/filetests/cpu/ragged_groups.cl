// The last group may be smaller, so its size does tell.
// output: optimizations
// not: free-tiling
kernel void k(global int *p) { p[get_global_id(0)] = get_local_size(0); }
