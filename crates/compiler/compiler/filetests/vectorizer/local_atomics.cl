// One thread runs the whole group, so local memory needs no atomic instruction.
// passes: plain-local-atomics
// version: narrow
// output: after widen
// function: .group(
// check: load i32, ptr addrspace(3)
// not: atomicrmw
kernel void k(global int *out, local int *bins) { out[get_global_id(0)] = atomic_inc(bins + out[get_global_id(0)]); }
