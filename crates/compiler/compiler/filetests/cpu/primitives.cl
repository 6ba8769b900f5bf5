// In a narrow launch of one dimension, an id has 32 bits and the other dimensions are constant.
// passes: lower-primitives
// version: narrow 1d
// output: after lower-primitives
// function: @kernel.k(
// check: call i32 @__ferrocl_id_0(
// check: store i64 1,
// not: @__ferrocl_global
kernel void k(global ulong *p) { p[get_global_id(0)] = get_global_size(1); }
