// A maximum is loaded first, and written only if it would grow.
// passes: test-atomics
// version: narrow
// output: after widen
// function: .group(
// check: load atomic i32
// check: atomicrmw max
kernel void k(global int *greatest, global const int *in) { atomic_max(greatest, in[get_global_id(0)]); }
