// The rare path of `sin` for large arguments is not inlined. It is widened once, and takes a vector and a mask.
// passes: widen-calls
// version: narrow
// output: after widen
// function: .group(
// check: call fastcc {{}}(<8 x float> {{}}, <8 x i1>
kernel void k(global float *a) { a[get_global_id(0)] = sin(a[get_global_id(0)]); }
