// Vectors that only stream through memory stay whole, and need no shuffles.
// passes: whole-vectors
// version: full narrow disjoint 1d
// output: remarks
// check: its own vectors stay whole
// not: shuffles
kernel void k(global float4 *out, global const float4 *a, global const float4 *b) {
    int i = get_global_id(0);
    out[i] = a[i] + b[i];
}
