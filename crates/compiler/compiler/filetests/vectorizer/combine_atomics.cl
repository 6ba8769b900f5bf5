// The lanes add up their operands, and one instruction updates the counter.
// passes: combine-atomics
// version: narrow
// output: after widen
// function: .group(
// count 1: atomicrmw add
// output: optimizations
// check: combined-atomics
kernel void k(global int *counter, global int *out) { out[get_global_id(0)] = atomic_inc(counter); }
