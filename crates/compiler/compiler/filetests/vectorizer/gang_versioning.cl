// Most gangs agree on the bounds test and are not clamped. Their version has no divergent branch and tests no access.
// passes: gang-versioning
// version: full narrow disjoint 1d
// output: text plan
// check: uniform branch
// not: divergent branch
// not: tested at run time
kernel void k(global float *out, global const float *in, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = in[min(i + 1, n - 1)];
}
