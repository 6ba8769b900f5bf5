// The vectorizer's variables become registers.
// passes: optimize-groups
// output: after optimize-groups
// not: alloca <8 x i1>
// check: phi <8 x i32>
kernel void k(global int *p) { int i = get_global_id(0), v = p[i]; while (v & 1) v >>= 1; p[i] = v; }
