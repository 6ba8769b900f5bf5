// The lines of a scattered store are asked for first, one for each lane.
// passes: prefetch
// version: narrow
// output: after widen
// function: .group(
// count 8: @llvm.prefetch
kernel void k(global float *out, global const int *indices) { out[indices[get_global_id(0)]] = 1; }
