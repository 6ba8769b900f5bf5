// The chain of operations is too long for the processor to reach the next gang, so a gang has several vectors.
// passes: unroll-and-jam
// version: full narrow disjoint 1d
// output: remarks
// check: vectors wide
kernel void k(global double *out, global const double *in) {
    out[get_global_id(0)] = atan2(sin(in[get_global_id(0)]), 2.0);
}
