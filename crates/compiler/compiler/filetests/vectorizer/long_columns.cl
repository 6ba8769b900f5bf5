// Groups are flat, as the driver makes them, and the range is still taken to be tall.
// passes: choose-lanes
// version: full narrow disjoint local=256,1,1
// output: remarks
// check: 8 lanes along dimension 1
kernel void k(global float *grid, int n) { grid[get_global_id(0) * n + get_global_id(1)] += 1; }
