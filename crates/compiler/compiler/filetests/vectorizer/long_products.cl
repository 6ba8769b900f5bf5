// A 64-bit division by a constant becomes vector products of 32-bit halves.
// passes: long-products
// target: x86-64-v4
// version: narrow
// output: after widen
// function: .group(
// count 4: mul <16 x i64>
// not: udiv <16 x i64>
kernel void k(global ulong *a) { a[get_global_id(0)] /= 1000000007; }
