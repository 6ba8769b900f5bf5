// Neighbouring work-items load and store whole vectors.
// passes: vectorize
// version: narrow
// output: after vectorize
// check: fadd <8 x float>
// check: define void @ferrocl_entry_k(
kernel void k(global float *p) { p[get_global_id(0)] += 1; }
