// An output that is never read goes past the cache, if the launch has more than 15 MiB of it.
// passes: non-temporal-stores
// target: x86-64-v4
// version: full narrow disjoint 1d
// output: after widen
// function: .group(
// check: icmp ult i64 3932160
// check: store <16 x float> {{}}!nontemporal
kernel void k(global float *out, global const float *in) { out[get_global_id(0)] = in[get_global_id(0)] + 1; }
