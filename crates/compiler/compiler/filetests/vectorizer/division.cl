// Integers are divided as doubles, for which there is a vector instruction.
// passes: divide-by-reciprocal
// version: narrow
// output: after widen
// function: .group(
// check: fdiv <8 x double>
// not: udiv <8 x i32>
kernel void k(global uint *a, global const uint *b) { a[get_global_id(0)] /= b[get_global_id(0)]; }
